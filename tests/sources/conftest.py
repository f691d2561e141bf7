from tests.calling.conftest import app, bench, workspace  # noqa: F401
