"""Several trees of one job, driven without a model."""

import socket

import pytest

from remit.core.effects import RunCommand
from remit.effects.sandbox.plan import Limits
from remit.jobs.site import Site
from remit.workspace.carry import Carried
from remit.workspace.layouts import Sources
from remit.workspace.repository import Commit, Repository
from remit.workspace.snapshot import Snapshot
from remit.workspace.tree import Tree
from tests.sandbox.probes import ON_LINUX
from tests.sandbox.test_toolchains import install_editable

TIERS = ["namespaces", "bubblewrap", "landlock"] if ON_LINUX else ["seatbelt"]


@pytest.fixture
def start_tree(world, monkeypatch):
    for name in ("HOME", "REMIT_HOME"):
        monkeypatch.setenv(name, world.env[name])
    install_editable(world, world.repo / ".venv", world.repo)
    site = Site(Commit(Repository(world.repo), world.git("rev-parse", "HEAD")), (), world.env, {})
    site.scanner.spans(b"")  # waits for its thread, which may write into the fake home
    job, trees = world.remit_home / "job", []
    limits = Limits(processes=100, memory_bytes=1 << 30, output_bytes=1 << 20)
    sources = Sources(
        Snapshot(site.base), Carried(site.survey, site.scanner, job / "carried"), site.host, limits
    )

    def start(name, tier):
        trees.append(Tree(job / name, sources, tier).start())
        return trees[-1]

    yield start
    for tree in trees:
        tree.stop()
    sources.snapshot.close()


def output(tree, *argv):
    return tree.perform(RunCommand(argv)).text


@pytest.mark.parametrize("tier", TIERS)
def test_commands_reach_a_port_of_remit_until_it_is_closed(start_tree, tier):
    tree = start_tree("work", tier)
    with tree.open_port() as listener:
        host, port = listener.getsockname()
        send = f"import socket; socket.create_connection(('127.0.0.1', {port})).send(b'hello')"
        assert (host, output(tree, "python3", "-S", "-c", send)) == ("127.0.0.1", "")
        with listener.accept()[0] as connection:
            assert connection.recv(5) == b"hello"
    assert "ConnectionRefusedError" in output(tree, "python3", "-S", "-c", send)
    if ON_LINUX:  # Seatbelt's port stays reserved
        with socket.create_server((host, port)):
            assert "ConnectionRefusedError" in output(tree, "python3", "-S", "-c", send)


@pytest.mark.parametrize("tier", TIERS)
def test_a_stopped_tree_starts_again_with_its_files(start_tree, tier):
    first = start_tree("work", tier)
    output(first, "touch", "made")
    first.stop()
    assert output(start_tree("work", tier), "ls", "made") == "made\n"


@pytest.mark.parametrize(
    ("change", "passed_on"),
    [
        ("tool", True),
        ("mkdir .venv/added; touch .venv/added/file .venv/bin/added", True),
        ("echo 'print(1)' >> .venv/bin/tool", False),
        ("rm .venv/bin/tool", False),
        ("chmod 500 .venv/bin", False),
    ],
)
def test_dependencies_are_passed_on_only_as_they_were_made(start_tree, change, passed_on):
    def identity(tree):
        facts = (tree.layout.files / ".venv/include").stat()
        return facts.st_ino, facts.st_ctime_ns

    base = start_tree("base", TIERS[-1])
    made = identity(base)
    output(base, "sh", "-c", change)
    base.discard()
    branch = start_tree("branch", TIERS[-1])
    assert (identity(branch) == made) == passed_on
    assert output(branch, "find", ".venv", "-name", "added") == ""
    assert output(branch, "tool") == "old\nold\n"
