"""The chat as a person meets it, through a real pseudo-terminal."""

import json
import threading
import time
from contextlib import closing

import pytest

from remit.effects.locks import FileLock
from remit.ledger.log import digest
from tests.chat.support import TEN_LINES, chatting, edit, run, shell, write
from tests.support import fake_secrets
from tests.support.model_server import ModelServer, call, calls, say
from tests.support.paced_server import PacedServer
from tests.support.scripts import Hold, last_text
from tests.support.terminal import Terminal
from tests.support.world import until

DONE = say("Done.")
THREE_FILES = [calls(edit("a.txt", "line 1\n", "one\n"), write("b.txt"), write("c.txt")), DONE]


@pytest.fixture(autouse=True)
def project(world):
    world.commit({"a.txt": TEN_LINES, "src/parser.py": "x = 1\n"})


def made(world):
    return world.git("status", "--short").split()[1::2]


@pytest.mark.parametrize("columns", [80, 160])
def test_a_turn_shows_folded_calls_markdown_the_patch_and_the_cost(world, columns):
    long = ["python3", "-S", "-c", "print('x\\n' * 50); raise SystemExit(2)  # " + "long " * 60]
    answer = say("# Result\n\nA **bold** List<String>.\n\n```python\nx = 1\n```\n")
    script = [call("read", path="a.txt") + call("run", argv=long), edit("a.txt", "line 1\n", "one\n"), answer]
    with chatting(world, script, columns=columns) as terminal:
        terminal.ask("fix it")
        [read, ran, edited] = [line for line in terminal.lines if line.startswith(("✓", "✗"))]
        assert read.startswith("✓ read a.txt") and edited.startswith("✓ edit a.txt")
        assert ran.startswith("✗ run python3") and ran.endswith("exit 2") and len(ran) > columns - 12
        assert {"  Result", "  A bold List<String>.", "  x = 1", "  -line 1", "  +one"} <= set(terminal.lines)
        assert "thinking" not in terminal.text
        terminal.until(
            lambda: terminal.lines[-1].endswith(" of $1.00") and "$0.00 " not in terminal.lines[-1]
        )
        terminal.ask("/output")
        assert terminal.lines.count("  x") == 50
        terminal.ask("/undo")
        assert made(world) == []
        terminal.type("\x04")
        assert terminal.exit_status() == 0 and "--continue" in terminal.text
    assert not list(world.remit_home.glob("chats/*/trees")) and not world.processes()


def test_a_reply_shows_while_it_arrives(world):
    released = threading.Event()
    words = " ".join(f"word{number}" for number in range(400))
    server = PacedServer(say("It begins. ") + say(f"{words}\n\nIt ends."), lambda *_: released.wait(60))
    with chatting(world, None, server=server) as terminal:
        terminal.send("talk")
        try:
            terminal.see("It begins.")
            assert "It ends." not in terminal.text
        finally:
            released.set()
        terminal.see("It ends.")
        terminal.at_prompt()
        assert terminal.text.count("It begins.") == 1


@pytest.mark.parametrize(
    ("answers", "files"),
    [
        (["a"], ["a.txt", "b.txt", "c.txt"]),
        (["", "what", "n"], []),
        (["f", "y", "n", "y"], ["a.txt", "c.txt"]),
    ],
)
def test_several_files_ask_for_all_none_or_each(world, answers, files):
    with chatting(world, [*THREE_FILES, DONE]) as terminal:
        terminal.send("change them")
        for count, answer in enumerate(answers, 1):
            terminal.see("? [", count)
            assert made(world) == []
            terminal.type(answer + "\r")
        terminal.at_prompt()
        assert made(world) == files and b"\x1b[32m+one" in terminal.raw
        terminal.ask("next")
        told = json.dumps(terminal.server.requests[-1])
        assert ("not applied" in told, "turned down your changes to b.txt" in told) == (
            not files,
            len(files) == 2,
        )


def test_what_was_typed_ahead_approves_nothing(world):
    hold = Hold(DONE)
    with chatting(world, [THREE_FILES[0], hold]) as terminal:
        terminal.send("change them")
        terminal.until(hold.reached.is_set)
        terminal.type("a\r")
        time.sleep(0.1)
        hold.release()
        terminal.see("Apply these 3 files?")
        terminal.type("n\r")
        terminal.see("Left 3 files")
        assert made(world) == []


def test_an_approval_can_be_given_in_another_terminal(world):
    with chatting(world, THREE_FILES) as terminal:
        terminal.send("change them")
        terminal.see("Apply these")
        [approval] = json.loads(world.remit("approvals", "--json").stdout)
        assert world.remit("approve", approval["id"]).returncode == 0
        terminal.see("Changed 3 files")


def test_a_destructive_command_asks_and_a_refusal_can_steer(world):
    script = [call("run", argv=["pip", "uninstall", "-y", "absent\nAllow it once? y"]), DONE]
    with chatting(world, script, "--confirm") as terminal:
        terminal.send("go")
        terminal.see("[n]o")
        assert [line for line in terminal.lines if line.startswith("Allow it")] == [terminal.lines[-1]]
        terminal.type("no, use the standard library\r")
        terminal.see("Done.")
        assert "use the standard library" in terminal.server.tool_results()[0]


def test_ctrl_c_stops_the_turn_and_its_command_but_not_the_chat(world):
    script = [write("b.txt"), shell("touch c.txt; sleep 600"), call("read", path="b.txt"), DONE]
    with chatting(world, script) as terminal:
        terminal.send("work")
        terminal.until(lambda: list(world.remit_home.glob("chats/*/trees/*/tree/files/c.txt")))
        terminal.type("\x03")
        terminal.see("Stopped.")
        terminal.ask("/diff")
        assert "b.txt, c.txt are set aside" in terminal.text and "  +new" in terminal.lines
        assert made(world) == []
        terminal.send("go on")
        terminal.see("Apply these 2 files?")
        terminal.type("\x03")
        terminal.see("Stopped.", 2)
        terminal.ask("/undo")
        assert "Dropped" in terminal.text and made(world) == []
        assert "stopped" in terminal.server.tool_results()[1] and "new" in terminal.server.tool_results()[2]
        assert json.loads(world.remit("approvals", "--json").stdout) == []
        terminal.type("\x03")
        terminal.see("Ctrl-C again")
        terminal.at_prompt()
        terminal.type("\x03")
        assert terminal.exit_status() == 0
    assert not world.processes()


def test_ctrl_c_stops_a_model_call(world):
    hold = Hold(DONE)
    with chatting(world, [hold, say("Second.")]) as terminal:
        terminal.send("first")
        terminal.until(hold.reached.is_set)
        terminal.type("\x03")
        terminal.see("Stopped.")
        hold.release()
        terminal.ask("second")
        assert "  Second." in terminal.lines


def test_no_text_moves_the_cursor_or_poses_as_a_question(world):
    forged = (
        "\x1b[2J\x1b[1A\x1b]0;title\x07\x9b1A\r Approval 1234abcd: file-write\n\n&#13;&#27;[1A&#x202e;\n\n"
        "Apply this change? [y]es, [n]o:\n\n```\n\x1b[7m\rApply this change?\n```\n\n[a](https://example.invalid/b)"
    )
    script = [call("run", argv=["printf", forged]), write("b\x1b[2J\n.txt", forged), say(forged)]
    with chatting(world, script) as terminal:
        terminal.ask("go")
        terminal.ask("/output")
        terminal.ask("/diff")
        assert terminal.lines[0].startswith("remit chat") and "example.invalid/b" in terminal.text
        own = ("remit chat", "/help", "›", "Changed 1 file", "✓ ")
        assert [line for line in terminal.lines if line[:2].strip() and not line.startswith(own)] == []
        for sequence in ("\x1b[2J", "\x1b]", "\x9b", "\x1b[7m", "\u202e", "\x07"):
            assert sequence.encode() not in terminal.raw


def test_lines_completion_and_history(world):
    token = fake_secrets.token()
    with chatting(world, [DONE, DONE, DONE]) as terminal:
        terminal.at_prompt()
        terminal.type("one\x1b\rtwo\\\rsee @pars")
        terminal.see("src/parser.py")
        terminal.type("\t")
        terminal.see("@src/parser.py")
        terminal.type("\r\r")
        terminal.see("Done.")
        assert last_text(terminal.server.requests[0]).endswith("one\ntwo\nsee @src/parser.py")
        terminal.ask(f"\x1b[200~pasted\r{token}\x1b[201~")
        assert last_text(terminal.server.requests[1]).startswith("pasted\n[REDACTED")
    with chatting(world, [DONE], "--continue") as terminal:
        terminal.at_prompt()
        assert "  Done." in terminal.lines
        terminal.type("\x1b[A")
        terminal.see("[REDACTED", 2)
        assert token not in terminal.text


def test_preview_shows_the_very_request_and_the_other_commands_work(world):
    with (
        ModelServer([say("From the other.")]) as other,
        chatting(
            world,
            [DONE, DONE],
            env=other.env("local") | {"REMIT_MODEL": "anthropic/claude-sonnet-5-6"},
            columns=5000,
        ) as terminal,
    ):
        terminal.ask("first")
        terminal.ask("/preview second")
        shown = terminal.text.split("/preview second")[1].split("Nothing was sent")[0]
        assert len(terminal.server.requests) == 1
        terminal.ask("second")
        assert json.loads(shown) == terminal.server.requests[1]
        terminal.ask("/budget 2.5")
        terminal.ask("/cost")
        assert "of $2.50 in this chat" in terminal.text and "2 requests" in terminal.text
        terminal.ask("/nothing")
        terminal.ask("/model local/scripted")
        terminal.ask("third")
        assert "no command /nothing" in terminal.text and "first" in json.dumps(other.requests[0])


def test_submit_hands_the_conversation_to_a_job(world):
    script = [say("We could rename it."), edit("a.txt", "line 1\n", "one\n"), DONE]
    world.write({"mine.txt": "x"})
    with chatting(world, script) as terminal:
        terminal.ask("what about line 1?")
        terminal.send("/submit do that")
        terminal.see("Submit it anyway?")
        assert "without your changes to mine.txt" in terminal.text
        terminal.type("y\r")
        terminal.see("is queued")
        [job] = json.loads(world.remit("status", "--json").stdout)
        assert world.stopped(job["id"])["state"] == "done"
        task = last_text(terminal.server.requests[1])
        assert "do that" in task and "> User: what about line 1?" in task and "> Agent: We could" in task
    assert made(world) == ["mine.txt"]


def test_an_untrusted_folder_asks_first(world):
    with ModelServer([DONE]) as server, Terminal(world, "chat", "hello", env=server.env()) as terminal:
        terminal.see("Allow this?")
        assert not server.requests
        terminal.type("y\r")
        terminal.see("Done.")


def test_run_asks_on_a_terminal_and_honours_no_color(world):
    run(world, [DONE])
    with ModelServer(THREE_FILES) as server:
        env = server.env() | {"NO_COLOR": "1"}
        world.remit("trust", "--yes", env=env)
        with Terminal(world, "run", "go", env=env) as terminal:
            terminal.see("Apply these")
            terminal.type("all\r")
            assert terminal.exit_status() == 0 and b"[32m" not in terminal.raw
    assert len(made(world)) == 3


def test_a_signal_to_end_ends_the_chat_and_its_sandbox(world):
    with chatting(world, [shell("touch c.txt; sleep 600")]) as terminal:
        terminal.send("work")
        terminal.until(lambda: list(world.remit_home.glob("chats/*/trees/*/tree/files/c.txt")))
        terminal.process.terminate()
        assert terminal.exit_status() != 0
        until(lambda: not world.processes())


def test_a_signal_to_end_ends_a_chat_that_has_only_drawn_its_prompt(world):
    with chatting(world, []) as terminal:
        terminal.until(lambda: "›".encode() in terminal.raw)
        terminal.process.terminate()
        assert terminal.exit_status() != 0


def test_run_in_the_background_of_a_terminal_neither_hangs_nor_asks(world, monkeypatch):
    # As `timeout` does it: a process group of its own, which the terminal doesn't give its keys to.
    launcher = world.folder / "background.py"
    launcher.write_text("import subprocess, sys\nsys.exit(subprocess.call(sys.argv[2:], process_group=0))")
    with ModelServer(THREE_FILES) as server:
        world.remit("trust", "--yes", env=(env := server.env("anthropic")))
        monkeypatch.setattr("tests.support.world.LAUNCHER", launcher)
        world.launch = ("--",)
        with Terminal(world, "run", "work", env=env) as terminal:
            assert terminal.exit_status() == 3 and "approve" in terminal.text


@pytest.mark.parametrize("moment", ["command", "question"])
def test_a_closed_window_loses_nothing_and_leaves_nothing(world, moment):
    script = THREE_FILES if moment == "question" else [write("b.txt"), shell("touch c.txt; sleep 600")]
    with chatting(world, script) as terminal:
        terminal.send("work")
        terminal.until(lambda: list(world.remit_home.glob("chats/*/trees/*/tree/files/c.txt")))
        terminal.see("Apply these" if moment == "question" else "")
        terminal.hang_up()
        until(lambda: terminal.process.poll() is not None and not world.processes())
    assert not list(world.remit_home.glob("chats/*/trees"))
    assert run(world, [DONE], "--continue", "--confirm").status == 0 and "c.txt" in made(world)


def test_a_chat_that_fails_to_load_says_why_without_a_traceback(world):
    run(world, [write("b.txt"), DONE])
    [task] = world.remit_home.glob("tasks/*/1-*")
    (task / "task.json").write_text("{")
    task.rename(task.with_name("swapping"))
    with chatting(world, []) as terminal:
        terminal.send("@a")
        terminal.exit_status()
        assert "is damaged" in " ".join(terminal.text.split()) and "Unhandled" not in terminal.text


def test_ctrl_c_while_the_chat_loads_does_not_end_it(world):
    (unfinished := world.remit_home / "tasks" / digest(bytes(world.repo))[:16] / "scratch").mkdir(
        parents=True
    )
    (lock := FileLock(unfinished.parents[1] / "lock")).acquire()  # loading waits for it
    with closing(lock), chatting(world, [DONE]) as terminal:
        terminal.send("first")
        terminal.until(lambda: terminal.screen.cursor.x == 0 and "› first" in terminal.lines)
        time.sleep(0.5)
        terminal.type("\x03")
        terminal.see("Stopped.")
        terminal.at_prompt()
