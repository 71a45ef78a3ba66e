"""Work for the benchmark: each line of input names a kind, and how many rounds of it."""
import ast
import json
import sys
from pathlib import Path

from witness import churn

SOURCE = Path(ast.__file__).read_text()
DOCUMENT = json.dumps([{"id": i, "tags": ["a", "b"], "owner": {"name": f"user{i}"}}
                       for i in range(2000)])


def syntax_trees():
    ast.unparse(ast.parse(SOURCE))


def documents():
    json.dumps([{**row, "seen": True} for row in json.loads(DOCUMENT)])


def cycles():
    churn(20_000)


print("{}", flush=True)
for line in sys.stdin:
    name, rounds = line.split()
    for _ in range(int(rounds)):
        {work.__name__: work for work in (syntax_trees, documents, cycles)}[name]()
    print("{}", flush=True)
