"""30 flows of 30 steps, and 300."""

from functools import partial
from random import Random

from bench.harness.sampling import Bench, holding
from bench.harness.table import LARGE, SMALL
from bench.inputs.repository import committed
from bench.inputs.words import sentence, word

FLOWS, STEPS = {SMALL: 30, LARGE: 300}, 30
COMMANDS = [
    "- tapOn: {text}",
    "- tapOn:\n    id: {name}\n    below: {text}",
    "- inputText: ${{NAME}} {name}",
    "- assertVisible: .*{name}.*",
    "- scrollUntilVisible:\n    element:\n      text: {text}\n    direction: DOWN",
    "- runFlow: parts/sign_in.yaml",
    "- runFlow:\n    when:\n      visible: {text}\n    commands:\n      - back",
]


def flow(rng: Random, commands: list[str]) -> str:
    steps = (each.format(name=word(rng), text=sentence(rng, 3)) for each in rng.choices(commands, k=STEPS))
    return "appId: com.example.shop\nenv:\n  NAME: Ada\n---\n- launchApp\n" + "\n".join(steps) + "\n"


def measure(bench: Bench) -> None:
    for size, count in FLOWS.items():
        files = {f"flows/{number}.yaml": flow(bench.rng, COMMANDS) for number in range(count)}
        files["flows/parts/sign_in.yaml"] = flow(bench.rng, COMMANDS[:4])
        user = bench.user(committed(bench.folder / size, files))
        with user.mcp() as server:
            vias = {
                "CLI": holding("[]", user.remit, "qa", "check", "flows", "--json"),
                "MCP": holding(str(count), server.call, "qa_check", flows=["flows"]),
            }
            bench.compare(
                "Checking them", size, vias, {"parsing the YAML": partial(user.floor, "parse_files", "yaml")}
            )
