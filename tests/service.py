"""Running `serve` on loopback in a thread of the tests' own process, and calling it."""

import contextlib
import http.client
import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import uvicorn


def wait_until(condition):
    for _ in range(6000):
        if found := condition():
            return found
        time.sleep(0.02)
    raise TimeoutError


@contextlib.contextmanager
def serving(function, *arguments, **options):
    """Yield the port of the service that this call starts."""
    servers, real = [], uvicorn.Server
    with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as thread:
        patch.setattr(uvicorn, "Server", lambda config: servers.append(real(config)) or servers[0])
        running = thread.submit(function, *arguments, **options)
        wait_until(lambda: running.done() or (servers and servers[0].started))
        assert not running.done(), running.result()
        try:
            yield servers[0].servers[0].sockets[0].getsockname()[1]
        finally:
            servers[0].should_exit = True
        running.result()


def call(port, body=None, path="/predict"):
    """Give the status and the JSON of the answer. A dict goes as JSON, and None makes it a GET."""
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as client:
        sent = json.dumps(body) if isinstance(body, dict) else body
        client.request("GET" if body is None else "POST", path, sent)
        reply = client.getresponse()
        return reply.status, json.load(reply)
