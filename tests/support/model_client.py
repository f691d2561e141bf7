"""A ModelCaller with a recorder that keeps its attempts in a list."""

import tempfile
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from remit.core.conversation import Prompt, ToolResult, ToolSpec, UserText
from remit.gate.model_call import ModelCaller, Recorder
from remit.models.prices import price_for
from remit.models.providers import key_for, resolve

READ = ToolSpec(
    "read",
    "Read a file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)


@cache
def listed_price(model):
    with tempfile.TemporaryDirectory() as folder:
        return price_for(model, {}, Path(folder))


class Client(Recorder):
    """Holds one conversation. Waits between retries are noted, not slept.

    `wire` replaces the format that the address implies, as for Responses on loopback.
    """

    def __init__(
        self,
        env,
        budget=100.0,
        spent=0.0,
        system="You fix bugs.",
        task="Fix it.",
        wire=None,
        price=None,
        local_hosts=(),
        on_text=None,
    ):
        model = resolve(env["REMIT_MODEL"], env, local_hosts)
        self.model = model = replace(model, wire=wire or model.wire)
        self.attempts, self.waits = [], []
        self.system, self.messages = system, [UserText(task)]
        self.caller = ModelCaller(
            model,
            key_for(model, env),
            price or listed_price(model),
            budget,
            spent,
            self,
            sleep=self.waits.append,
            on_text=on_text,
        )

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.caller.close()

    def reserve(self, usd, facts, body):
        self.attempts.append({"reserved": usd, "usd": usd, **facts})
        return len(self.attempts) - 1

    def settle(self, attempt, usd, status, facts, reply):
        self.attempts[attempt] |= {"usd": usd, "status": status, "reply": reply, **facts}

    def prompt(self):
        return Prompt(self.system, (READ,), tuple(self.messages), (len(self.messages) - 1,))

    def step(self, result="contents", prompt=None):
        reply = self.caller.call(prompt or self.prompt())
        answers = [ToolResult(call.id, result) for call in reply.calls] or [UserText("Go on.")]
        self.messages += [reply, *answers]
        return reply
