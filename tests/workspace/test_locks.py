import threading
import time
from contextlib import closing

from remit.effects.git import Git
from remit.effects.locks import FileLock


def test_git_starts_while_another_thread_takes_and_drops_locks(tmp_path):
    ended = threading.Event()

    def churn():
        while not ended.is_set():
            with closing(FileLock(tmp_path / "lock")) as lock:
                lock.acquire(wait=False)
                time.sleep(0.0002)
            time.sleep(0.0002)

    (thread := threading.Thread(target=churn)).start()
    try:
        answers = {Git(tmp_path, {}).line("--version") for _ in range(500)}
    finally:
        ended.set()
        thread.join()

    assert len(answers) == 1
