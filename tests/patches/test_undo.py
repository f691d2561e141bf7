import json
import os
import random
import zlib

import pytest

from remit.chat.merging import Conflict
from remit.chat.undo import tasks
from remit.core.errors import RemitError
from remit.jobs.sweep.tally import Tally
from remit.jobs.sweep.tasks import sweep_tasks
from remit.workspace.tasks_store import tasks_folder
from tests.patches.desk import file, files_of, link
from tests.patches.samples import tree_and_changes


def folder_of(task_id):
    [folder] = tasks_folder().glob(f"*/*-{task_id}")
    return folder


@pytest.mark.parametrize("seed", range(6))
def test_apply_then_undo_restores_every_byte_and_mode(make_desk, seed):
    rng = random.Random(seed)
    for number in range(20):
        desk, (before, after, changes) = make_desk(str(number)), tree_and_changes(rng)
        if not changes:
            continue
        desk.write(before)
        if not any(f"{path}/".startswith("d/") for path in before):
            (desk.root / "d").mkdir()  # empty, and the user's
        (desk.root / "d").chmod(0o700)
        start = desk.state()
        desk.apply(changes)
        applied = desk.state()
        assert files_of(desk.root) == after
        assert all(any(desk.root.joinpath(path).iterdir()) for path in applied.keys() - after.keys() - {"d"})
        undone = desk.undo()
        assert desk.state() == start
        desk.undo(undone.task.id)
        assert desk.state() == applied


def test_each_bare_undo_goes_further_back_and_a_redo_counts_as_the_newest(desk):
    desk.write({"a": "0\n"})
    first, _ = desk.apply({"a": "1\n"}), desk.apply({"a": "2\n"})
    desk.undo()
    undone = desk.undo()
    assert desk.read("a") == "0\n"
    with pytest.raises(RemitError, match="nothing to undo"):
        desk.undo()
    with pytest.raises(RemitError, match=f"undone already. `remit undo {undone.task.id}`"):
        desk.undo(first)
    desk.apply({"b": "later\n"})
    desk.undo(undone.task.id)
    assert desk.read("a") == "1\n"
    desk.undo()
    assert desk.state() == {"a": file("0\n"), "b": file("later\n")}


def test_undo_keeps_later_edits_tasks_and_files(desk):
    desk.write({"a": "1\n2\n3\n4\n5\n"})
    task = desk.apply({"a": "one\n2\n3\n4\n5\n", "new/b": "b\n"})
    desk.apply({"a": "one\n2\nthree\n4\n5\n"})
    desk.write({"a": file("one\n2\nthree\n4\nfive\n", 0o600), "new/mine": "mine\n"})
    desk.undo(f" {task[:6].upper()} ")
    assert files_of(desk.root) == {"a": file("1\n2\nthree\n4\nfive\n", 0o600), "new/mine": file("mine\n")}


@pytest.mark.parametrize(
    ("since", "where"),
    [
        ({"a": "0\n1\nTWO\n"}, "a: the edits overlap at line 3"),
        ({"a": None}, "a: was deleted"),
        ({"b": "b, and mine\n"}, "b: was edited, and would be deleted"),
        ({"c": "mine\n"}, "c: was created with other content"),
    ],
)
def test_an_overlap_writes_nothing_and_says_where(desk, since, where):
    desk.write({"a": "1\n2\n", "c": "c\n"})
    desk.apply({"a": "1\ntwo\n", "b": "b\n", "c": None})
    desk.write(since)
    start = desk.state()
    with pytest.raises(Conflict, match=where):
        desk.undo()
    assert desk.state() == start


def test_a_task_that_was_reverted_by_hand_does_not_block_earlier_ones(desk):
    desk.apply({"a": "a\n"})
    desk.apply({"b": "b\n"})
    desk.write({"b": None})
    assert "that way already" in desk.undo().message
    desk.undo()
    assert desk.state() == {}


def test_undo_restores_what_a_patch_could_not_hold(desk):
    desk.write(start := {"icon.png": file(b"\x89PNG\0\0"), "out": link("/nowhere")})
    desk.apply(dict.fromkeys(start))
    desk.undo()
    assert desk.state() == start


def test_undo_does_not_write_through_a_folder_that_became_a_link(desk, tmp_path):
    desk.write({"d/a": "a\n"})
    desk.apply({"d/a": None})
    (tmp_path / "other").mkdir()
    desk.write({"d": link("../other")})
    with pytest.raises(Conflict, match="d is a link"):
        desk.undo()
    assert not list((tmp_path / "other").iterdir())


def test_the_command_lists_undoes_is_on_record_and_leaves_git_alone(world, repo_desk):
    world.commit({"src/a": "1\n"})
    world.write({"src/a": "staged\n"})
    world.git("add", "src/a")
    start = repo_desk.state()
    task = repo_desk.apply({"src/a": "2\n"}, "use a known value 4711 \x1b[2J")
    listed = world.remit("undo", "--list", cwd=world.repo / "src").stdout
    assert task in listed and "applied" in listed and "4711" not in listed and "\x1b" not in listed
    undone = json.loads(world.remit("undo", "--json", cwd=world.repo / "src").stdout)
    assert (undone["kind"], undone["origin"], undone["paths"]) == ("undo", task, ["src/a"])
    assert repo_desk.state() == start
    listed = json.loads(world.remit("undo", "--list", "--json").stdout)
    assert [(each["id"], each["undone"]) for each in listed] == [(undone["id"], False), (task, True)]
    assert undone["id"] in world.remit("history").stdout
    assert world.remit("history", "verify").returncode == 0
    for arguments, words in ((), "nothing to undo"), (("nope",), "no task 'nope'"), (("",), "no task ''"):
        done = world.remit("undo", *arguments)
        assert done.returncode == 1 and words in done.stderr


def test_a_checkpoint_of_version_1_opens(desk):
    folder = folder_of(desk.apply({"a": "new"}))
    (folder / "task.json").write_text(
        '{"version":1,"id":"x","time":"2027-01-01T00:00:00.000Z","title":"t","origin":"x"}'
    )
    (folder / "files").write_bytes(
        zlib.compress(
            b"\x83\xa7changes\x91\x93\xc4\x01a\x92\xc4\x03old\xcd\x81\x80\x92\xc4\x03new\xcd\x81\xa4"
            b"\xa7folders\x80\xaewanted_folders\x80"
        )
    )
    desk.undo("x")
    assert desk.state() == {"a": file("old", 0o600)}


@pytest.mark.parametrize(
    ("name", "data", "words"),
    [
        ("files", b"x\x01cut", "damaged"),
        ("task.json", b"{", "damaged"),
        ("task.json", b'{"version":2}', "newer"),
    ],
)
def test_a_checkpoint_that_cannot_be_read_changes_nothing(desk, name, data, words):
    (folder_of(desk.apply({"a": "a"})) / name).write_bytes(data)
    with pytest.raises(RemitError, match=words):
        desk.undo()
    assert desk.read("a") == "a"


def test_old_checkpoints_go_but_no_undo_before_its_task(desk):
    old, kept = desk.apply({"a": "a"}), desk.apply({"b": "b"})
    undone = desk.undo().task.id
    for each in (old, undone):
        os.utime(folder_of(each), (0, 0))
    sweep_tasks(tally := Tally(dry_run=False))
    assert [item.name for item in tally.freed] == [old]
    os.utime(folder_of(kept), (0, 0))
    newest = desk.apply({"c": "c"})
    assert [each.task.id for each in tasks(desk.root)] == [newest]
