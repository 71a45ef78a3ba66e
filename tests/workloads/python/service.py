"""A Gunicorn application and its configuration. Each worker prints its account as it ends."""
import json
import os

from witness import Witness, churn

infancy, service = Witness(), Witness()


def say(**message):
    os.write(1, f"{json.dumps({'pid': os.getpid(), **message})}\n".encode())


def post_fork(_server, _worker):
    with infancy.watching():
        churn(20_000)


def post_worker_init(_worker):
    say()


def worker_exit(_server, worker):
    if worker.pid == os.getpid():
        say(infancy=infancy.account(), service=service.account())
        os._exit(0)  # before the collections that end an interpreter


def application(_environ, start_response):
    with service.watching():
        churn(10_000)
    start_response("200 OK", [("Content-Length", "0")])
    return []
