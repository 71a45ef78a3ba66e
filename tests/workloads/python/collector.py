"""Collects garbage in the way that each line of input names, and answers with its own account."""
import gc
import json
import os
import platform
import sys
import threading
import time

from witness import Witness, churn

STALL = 0.05
witness = Witness()
interpreters = []


class Staller:
    """Holds up the collection that frees it, and asks for another, which CPython refuses."""

    def __init__(self):
        self.cycle = self

    def __del__(self):
        gc.collect()
        time.sleep(STALL)


def alone():
    churn(150_000)


def mixed():
    alone()
    threads = [threading.Thread(target=churn, args=(30_000,)) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    for generation in (0, 1, 2):
        churn(100)
        gc.collect(generation)


def stall():
    gc.disable()
    Staller()
    gc.collect()


def subinterpreter():
    """Returns how many collections a new interpreter has made. It stays alive."""
    from concurrent import interpreters as module
    interpreters.append(interpreter := module.create())
    answers = module.create_queue()
    interpreter.prepare_main(answers=answers)
    interpreter.exec("import gc\n"
                     "for _ in range(50_000): cycle = []; cycle.append(cycle)\n"
                     "gc.disable()\n"
                     "answers.put(sum(stats['collections'] for stats in gc.get_stats()))")
    return answers.get()


def answer(**more):
    print(json.dumps({**witness.account(), **more}), flush=True)


answer(version=platform.python_version(), stall=STALL)
for line in sys.stdin:
    command, *options = line.split()
    if command == "exit":
        os._exit(0)
    with witness.watching(callback="unobserved" not in options):
        result = {work.__name__: work for work in (alone, mixed, stall, subinterpreter)}[command]()
    answer(result=result)
