"""Has the JIT compile loops and throw them away, as one line such as "20 invalidate 5" says."""
import gc
import json
import os
import sys
from itertools import compress
from operator import attrgetter, methodcaller

gc.disable()
SOURCE = """
def loop():
    for i in range(20_000):
        limit(i)
"""
modules = []
executors = {}


def compile_loops(count):
    for _ in range(count):
        modules.append(module := {"limit": abs})
        exec(SOURCE, module)
        module["loop"]()
        find_executors()  # before one can go cold and be freed


def invalidate():
    """Starting to trace throws all compiled code away."""
    sys.settrace(lambda *_: None)
    sys.settrace(None)


def find_executors():
    """No Python code runs in this loop, so looking compiles nothing."""
    objects = gc.get_objects()
    names = map(attrgetter("__name__"), map(type, objects))
    found = list(compress(objects, map("uop_executor".__eq__, names)))
    executors.update(zip(map(id, found), found))


def answer():
    find_executors()
    valid = sum(map(methodcaller("is_valid"), executors.values()))
    print(json.dumps({"made": len(executors), "invalid": len(executors) - valid}), flush=True)


answer()
for word in sys.stdin.readline().split():
    if word == "invalidate":
        invalidate()
    else:
        compile_loops(int(word))
answer()
os._exit(0)  # nothing more is compiled or thrown away
