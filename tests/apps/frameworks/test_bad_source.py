import codecs
import os
import random
import re

import pytest

from remit.apps.frameworks import project
from remit.apps.frameworks.evaluation import walker
from remit.core.errors import RemitError
from tests.apps.frameworks import sources

ROUNDS = 40
APP = "from flask import Flask\napp = Flask('a')\n@app.get('/ok')\ndef ok(): ...\n"


def route_at(expression):
    return f"@app.get({expression})\ndef other(): ...\n"


def test_nothing_is_run(read, tmp_path):
    mark = tmp_path / "ran"
    app = read({"app.py": f"open({str(mark)!r}, 'w').close()\n__import__('os').mkdir({str(mark)!r})\n{APP}"})
    assert set(app.tools) == {"GET /ok"}
    assert not mark.exists()


def test_links_pipes_and_secret_files_are_not_read(read, write):
    outside = write({"leak.py": "PATH = '/leaked'"})
    imports = "import leak, id_rsa\nfrom linked import leak as inner\n"
    routes = "".join(route_at(f"{each}.PATH") for each in ("leak", "inner", "id_rsa"))
    folder = write({"app.py": imports + APP + routes, "id_rsa.py": "PATH = '/leaked'"})
    (folder / "leak.py").symlink_to(outside / "leak.py")
    (folder / "linked").symlink_to(outside)
    os.mkfifo(folder / "pipe.py")
    app = read(folder)
    assert set(app.tools) == {"GET /ok"}
    assert app.skipped.count("only known at run time") == 3


def test_an_include_stays_inside_the_folder(read, write):
    outside = write({"routes.php": "<?php Route::get('leaked', fn () => 1);"})
    web = f"<?php require '{outside}/routes.php'; require __DIR__.'/../../{outside.name}/routes.php';"
    assert set(read({"routes/web.php": web + "Route::get('ok', fn () => 1);"}).tools) == {"GET /ok"}


def test_the_environment_is_not_read(read, monkeypatch):
    monkeypatch.setenv("PREFIX", "/leaked")
    app = read({"app.py": "import os\n" + APP + route_at("os.environ.get('PREFIX', '/usual')")})
    assert set(app.tools) == {"GET /ok", "GET /usual"}


def test_what_is_unresolved_quotes_no_argument(read):
    app = read(
        {"app.py": f"{APP}app.register_blueprint(vault.make('hunter2'))\n" + route_at("'/hunter2/' + x")}
    )
    assert app.skipped.count(" at app.py:") == 2
    assert "hunter2" not in app.skipped


def test_tests_and_installed_code_declare_nothing(read):
    other = APP.replace("/ok", "/other")
    places = ("tests/app.py", "node_modules/a/app.py", "env/app.py", "examples/app.py")
    assert set(read({"app.py": APP, "env/pyvenv.cfg": ""} | dict.fromkeys(places, other)).tools) == {
        "GET /ok"
    }


@pytest.mark.parametrize("name", sources.APPS)
@pytest.mark.parametrize(
    "saved", [lambda text: codecs.BOM_UTF8 + text.encode(), lambda text: text.encode("utf-16")]
)
def test_files_as_windows_saves_them(read, name, saved):
    files = sources.APPS[name]
    windows = {path: saved(text.replace("\n", "\r\n")) for path, text in files.items()}
    assert read(windows).tools == read(files).tools


def test_a_folder_with_no_app_is_refused(read, tmp_path):
    with pytest.raises(RemitError, match="no app that remit can read"):
        read({"main.py": "print(1)"})
    with pytest.raises(RemitError, match="is not a folder"):
        read(tmp_path / "absent")


def test_a_huge_file_is_named(read):
    assert (
        "big.py: it is over 2 MB"
        in read({"app.py": APP, "big.py": "#" * (project.MAX_FILE_BYTES + 1)}).skipped
    )


@pytest.mark.parametrize(
    "code",
    [
        "def again(): return again() + again()\nagain()",
        "text = 'ab'\nfor each in range(999): text = text + text",
        "items = [1]\nfor each in range(999): items += items",
        "items = []\nitems.append(items)\napp.route(items, methods=items)(ok)",
        "class A(A): ...\nclass B(A, B): ...\napp.add_url_rule('/b', view_func=B.as_view('b'))",
        "x = " + "[" * 3000 + "]" * 3000,
        "while True: pass",
    ],
)
def test_code_that_would_not_end_costs_no_other_route(read, code):
    assert "GET /ok" in read({"app.py": f"{APP}{code}\n"}).tools


def test_too_much_work_is_refused(read, monkeypatch):
    monkeypatch.setattr(walker, "MAX_STEPS", 50_000)
    with pytest.raises(RemitError, match="takes over 50,000 steps"):
        read({"app.py": APP + "[a for a in range(999) for b in range(999) for c in range(999)]"})


def test_a_urlconf_that_includes_itself(read):
    urls = "from django.urls import *\nurlpatterns = [path('a/', include('urls')), path('b', lambda r: 1)]"
    app = read(
        {"settings.py": "ROOT_URLCONF = 'urls'", "urls.py": urls.replace("'urls'", "'more'"), "more.py": urls}
    )
    assert "GET /b" in app.tools
    assert "it includes itself" in app.skipped


@pytest.mark.parametrize("name", sources.APPS)
def test_damaged_source_gives_tools_or_a_clear_error(read, name):
    rng, files, with_tools = random.Random(name), sources.APPS[name], 0
    for _ in range(ROUNDS):
        path = rng.choice([each for each in files if files[each]])
        tokens = re.findall(r"\w+|\s+|.", files[path])
        for _ in range(rng.randint(1, 4)):
            at = rng.randrange(len(tokens))
            tokens[at : at + rng.choice((1, 1, 3))] = [
                rng.choice(["", "[]", "{}", "1", "''", rng.choice(tokens)])
            ]
        try:
            app = read(files | {path: "".join(tokens)})
        except RemitError:
            continue
        with_tools += bool(app.tools)
        assert all("\0" not in route and tool.provenance == "inferred" for route, tool in app.tools.items())
    assert with_tools
