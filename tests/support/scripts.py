"""Scripts for jobs that run in the background, several at once."""

import itertools
import threading

from tests.support.model_server import call


def by_turn(*replies):
    """Each job gets these replies in order, however the jobs' requests interleave."""

    def reply(request):
        item = replies[sum(message["role"] == "assistant" for message in request["messages"])]
        return item(request) if callable(item) else item

    return itertools.repeat(reply)


class Hold:
    """A reply that the server keeps back until it is released."""

    def __init__(self, reply):
        self._reply, self.reached, self._released = reply, threading.Event(), threading.Event()

    def __call__(self, request):
        self.reached.set()
        self._released.wait(60)
        return self._reply

    def wait(self):
        assert self.reached.wait(60)

    def release(self):
        self._released.set()


def append(text, path="log.txt"):
    return call("run", argv=["python3", "-S", "-c", f"open({path!r}, 'a').write({text!r})"])


def last_text(request):
    """Of an Anthropic request."""
    block = request["messages"][-1]["content"][-1]
    return block.get("text") or block["content"]
