import os
import subprocess
import sys

from remit.workspace.checks import results


def test_pytest_leaves_no_cache_for_a_later_gate_to_flag(tmp_path):
    for folder in (project := tmp_path / "project", scratch := tmp_path / "scratch"):
        folder.mkdir()
    (project / "test_a.py").write_text("def test_a():\n    assert 1 + 1 == 2\n")
    command = results.instrument([sys.executable, "-m", "pytest"], str(scratch))
    subprocess.run(command.argv, cwd=project, env=os.environ | command.env, check=True)
    assert (scratch / ".pytest_cache").exists() and not (project / ".pytest_cache").exists()


def test_a_django_test_counts_when_buffered_output_runs_into_its_line():
    output = (
        "  Applying sessions.0001_initial...test_a (shop.Case.test_a) ... ok\n\nRan 1 test in 0.1s\n\nOK\n"
    )
    assert results.parse(0, False, output, ()).passed == ("shop.Case.test_a",)
