"""What programs inside see of git, and the cache of snapshots."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

from tests.support.model_server import call, say
from tests.workspace.probes import lines, shell

LOOK = """
echo commits $(git rev-list --all --reflog | wc -l) stashes $(git stash list | wc -l)
echo dirty $(git status --porcelain | wc -l)
git fsck --strict && echo sound
git cat-file --batch-all-objects --batch | grep -a '^content'
"""


def test_programs_see_one_commit_and_no_secret_blob_even_in_a_recycled_snapshot(world):
    world.commit({"a.txt": "content past\n"})
    world.commit(
        {"a.txt": "content first\n", "old/x": "x", ".env": "content env\n", "k/A.PEM": "content pem\n"}
    )
    world.write({"a.txt": "content stash\n"})
    world.git("stash")
    for content in ("content first", "content second"):
        seen = lines(shell(world, LOOK + "test -e old && echo has old"))
        assert {"commits 1 stashes 0", "dirty 0", "sound"} <= set(seen)
        assert [line for line in seen if line.startswith("content")] == [content]
        assert ("has old" in seen) == (content == "content first")
        world.git("rm", "-rq", "--ignore-unmatch", "old")
        world.commit({"a.txt": "content second\n", "b.key": content + " key\n"})
    assert len(list(world.remit_home.glob("cache/snapshots/*/*/tree"))) == 1


def test_a_recycled_snapshot_follows_new_attributes(world):
    world.commit({"a.txt": "one\n"})
    assert "size 4" in lines(shell(world, "echo size $(wc -c < a.txt)"))
    world.commit({".gitattributes": "*.txt text eol=crlf\n"})
    assert "size 5" in lines(shell(world, "echo size $(wc -c < a.txt)"))


def test_a_half_built_snapshot_is_built_again(world):
    world.commit({"a.txt": "one\n"})
    shell(world, "true")
    (slot,) = world.remit_home.glob("cache/snapshots/*/0")
    world.write({"ready.json": "", "index.lock": "", "tree/.git/index.lock": "", "tree/a.txt": "ha"}, slot)
    assert world.on_branch(shell(world, "echo job >> a.txt"), "a.txt") == b"one\njob\n"


def test_jobs_at_once_on_the_same_and_on_different_commits(world):
    world.commit({"a.txt": "one\n"})
    world.commit({"a.txt": "two\n"})

    def work(base):
        return world.on_branch(shell(world, "sleep 1; cp a.txt seen", "--base", base), "seen")

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, ["HEAD", "HEAD~"] * 2)) == [b"two\n", b"one\n"] * 2


def test_submodules_nested_missing_and_fetched_later(world):
    def add(parent, source, path):
        world.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(source), path, cwd=parent)
        world.git("commit", "-qm", "Add a submodule", cwd=parent)

    def update():
        world.git("-c", "protocol.file.allow=always", "submodule", "update", "--init", "--recursive")

    for name in ("inner", "outer"):
        world.write({"file": f"{name}\n", "a.key": "key\n"}, world.home / name)
        for command in (("init", "-q"), ("add", "."), ("commit", "-qm", "Begin")):
            world.git(*command, cwd=world.home / name)
    add(world.home / "outer", world.home / "inner", "nested")
    for source, path in (("outer", "lib"), ("inner", "later"), ("inner", "broken")):
        add(world.repo, world.home / source, path)
    update()
    world.git("submodule", "deinit", "-q", "later")
    world.write({"lib/file": "uncommitted\n", "broken/.git": "gitdir: nowhere\n"})
    job = shell(
        world, "cat lib/file lib/nested/file later/file > seen; find . -name a.key >> seen; date > lib/file"
    )
    assert world.changed(job) == {"seen": "A"}
    assert world.on_branch(job, "seen") == b"outer\ninner\n"
    assert "lacks: broken, later." in job.report
    assert "(in a submodule): lib/file" in job.report
    (world.repo / "broken/.git").unlink()
    update()
    assert "inner" in lines(shell(world, "cat later/file"))


def test_lfs_files_without_the_lfs_program(world):
    def oid(content):
        return hashlib.sha256(content).hexdigest()

    def pointer(content):
        return f"version https://git-lfs.github.com/spec/v1\noid sha256:{oid(content)}\nsize {len(content)}\n"

    def stored(content):
        return f".git/lfs/objects/{oid(content)[:2]}/{oid(content)[2:4]}/{oid(content)}"

    names = ("stored", "smudged", "absent")
    world.commit({f"{name}.bin": pointer(f"{name}\n".encode()) for name in names})
    world.commit({".gitattributes": "*.bin filter=lfs -text\n"})
    world.write({stored(b"stored\n"): "stored\n", "smudged.bin": "smudged\n"})
    world.git("config", "filter.lfs.process", "no-such-git-lfs filter-process")
    world.git("config", "filter.lfs.required", "true")
    script = "cat stored.bin smudged.bin > new.bin; echo more >> stored.bin; touch smudged.bin absent.bin"
    job = shell(world, script, "--verify", "grep -qx smudged new.bin")
    assert job["verification"] == "passed"
    assert world.changed(job) == {"new.bin": "A", "stored.bin": "M"}
    for path, content in (("new.bin", b"stored\nsmudged\n"), ("stored.bin", b"stored\nmore\n")):
        assert world.on_branch(job, path).decode() == pointer(content)
        assert (world.repo / stored(content)).read_bytes() == content
    assert "lacks: absent.bin." in job.report


def test_a_value_in_a_submodules_secret_file_is_known(world):
    world.commit({"notes.txt": "try correct-horse-9x\n"})
    world.git("clone", world.repo, world.home / "library")
    world.git("-c", "protocol.file.allow=always", "submodule", "add", world.home / "library", "lib")
    world.git("commit", "-m", "Add a library")
    world.write({"lib/deploy/.env": "DB_PASSWORD=correct-horse-9x\n"})

    job = world.job([call("read", path="notes.txt"), say("Done.")], "--read-only")

    assert "try [REDACTED" in job.results[0] and "correct-horse" not in job.sent
