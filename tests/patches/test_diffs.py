import random
import subprocess

import pytest

from remit.chat.diffs import stat, unified
from remit.core.patch import FileChange
from tests.patches.desk import file, files_of
from tests.patches.samples import FORMS, UTF_8, saved, tree_and_changes


@pytest.mark.parametrize("seed", range(4))
def test_git_apply_makes_the_same_files(make_desk, world, seed):
    rng = random.Random(seed)
    for number in range(30):
        desk, (before, after, changes) = make_desk(str(number)), tree_and_changes(rng, UTF_8, [0o644, 0o755])
        # git itself can't put a file in the place of a folder within one patch.
        if not changes or any(old.startswith(f"{new}/") for old in before for new in after):
            continue
        desk.write(before)
        text = unified(desk.patch(changes))
        done = subprocess.run(
            ["git", "apply"], input=text.encode(), cwd=desk.root, env=world.env, capture_output=True
        )
        assert done.returncode == 0, done.stderr.decode(errors="replace") + text
        assert files_of(desk.root) == after


@pytest.mark.parametrize("form", FORMS)
def test_every_encoding_is_readable(form):
    old, new = (file(saved(["first", word], form, "\n", False)) for word in ("café", "thé"))
    changes = (FileChange("a", old, new),)
    assert unified(changes).endswith(
        "-café\n\\ No newline at end of file\n+thé\n\\ No newline at end of file\n"
    )
    assert stat(changes) == [("a", 1, 1)]


def test_a_move_with_an_edit_shows_as_a_rename():
    changes = (FileChange("a", file("1\n2\n3\n"), None), FileChange("b", None, file("1\n2\n4\n")))
    assert "similarity index 66%\nrename from a\nrename to b\n" in unified(changes)


def test_no_change_goes_unseen():
    assert "600 to 644" in unified((FileChange("a", file("a", 0o600), file("a")),))
    assert "utf-8 to utf-16" in unified((FileChange("a", file("a"), file("a".encode("utf-16"))),))
    assert "Binary files a/a and /dev/null differ" in unified((FileChange("a", file(b"\0"), None),))
