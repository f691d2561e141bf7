"""The console's JavaScript and CSS have no build step, so this is what lints them."""

import subprocess

import pytest

from remit.serve.web.pages import CONSOLE
from tests.support.programs import need

pytestmark = pytest.mark.servers
# Named, so that a new release of Biome adds none.
RULES = """
    noConstAssign noDebugger noDoubleEquals noDuplicateObjectKeys noFallthroughSwitchClause noGlobalEval
    noRedeclare noUndeclaredVariables noUnknownProperty noUnreachable noUnresolvedImports noUnusedImports
    noUnusedPrivateClassMembers noUnusedVariables useConst
"""
CHECKS = {
    "biome": ["lint", "--error-on-warnings", *(f"--only={rule}" for rule in RULES.split()), "."],
    "prettier": ["--check", "--print-width=110", "**/*.{js,css}"],
}


@pytest.mark.parametrize("program", CHECKS)
def test_the_consoles_files_pass(program):
    done = subprocess.run([need(program), *CHECKS[program]], cwd=CONSOLE, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
