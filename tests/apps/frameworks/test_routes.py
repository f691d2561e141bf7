import re
import subprocess
import sys

import pytest

from remit.apps.frameworks import paths
from tests.apps.frameworks import sources

DJANGO_LISTING = """
from django.urls import get_resolver
def walk(patterns, start):
    for each in patterns:
        here = start + str(each.pattern).strip("^$")
        walk(each.url_patterns, here) if hasattr(each, "url_patterns") else print(here)
walk(get_resolver().url_patterns, "/")
"""
FLASK_LISTING = """
import blog
for rule in blog.create_app().url_map.iter_rules():
    for method in rule.methods - {"HEAD", "OPTIONS"}:
        print(method, rule.rule)
"""


def listing(folder, *arguments):
    done = subprocess.run([sys.executable, *arguments], cwd=folder, env={}, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(re.sub(r"\(\?P<(\w+)>[^)]*\)|<\w+:(\w+)>", r"{\1\2}", done.stdout).splitlines())


def test_django_has_the_paths_that_its_resolver_lists(read):
    app = read(sources.DJANGO)
    real = listing(app.folder, "manage.py", "shell", "-v0", "-c", f"exec({DJANGO_LISTING!r}, {{}})")
    assert {route.split()[1] for route in app.tools} == real
    assert {route.split()[0] for route in app.tools if route.endswith("books/{pk}/")} == {
        "GET",
        "PUT",
        "PATCH",
        "DELETE",
    }
    assert "site_config/urls.py:6: with the default settings" in app.skipped


def test_routes_that_djangos_apps_hold_or_register_as_they_start(read):
    app = read(sources.DJANGO_APPS)
    real = listing(app.folder, "manage.py", "shell", "-v0", "-c", f"exec({DJANGO_LISTING!r}, {{}})")
    assert {route.split()[1] for route in app.tools} == real
    assert real == {"/a/", "/b/", "/book/log/", "/hooked/", "/with-shop/"}
    assert "`path` at shop/spare.py:2: nothing that could be followed includes it" in app.reading.skipped


def test_django_fields_come_from_serializers_models_and_the_request(read):
    app = read(sources.DJANGO)
    assert app.body("POST /api/v1/books/") == {
        "type": "object",
        "properties": {
            "title": {"type": "string", "maxLength": 80},
            "pages": {"type": "integer"},
            "state": {"enum": ["new", "used"]},
        },
        "required": ["title"],
    }
    assert "required" not in app.body("PATCH /api/v1/books/{pk}/")
    assert list(app.body("POST /edit/{pk}/")["properties"]) == ["title"]
    assert app.tools["POST /stock/"].http.body.kind == app.tools["POST /edit/{pk}/"].http.body.kind == "form"
    assert list(app.arguments("GET /stock/")) == ["status"]
    assert app.arguments("GET /year/{year}/") == {"year": {"type": "integer"}}


def test_flask_has_the_routes_that_its_map_lists(read):
    app = read(sources.FLASK)
    assert set(app.tools) == listing(app.folder, "-c", FLASK_LISTING)
    assert app.arguments("GET /api/posts/") == {"page": {"type": "integer"}}
    assert list(app.body("POST /api/posts/")["properties"]) == ["title"]
    assert "`unused.route` at blog/posts/views.py:19: nothing that could be followed" in app.skipped


def test_fastapi_in_python_newer_than_ours(read):
    app = read(sources.FASTAPI)
    assert set(app.tools) == {"GET /v1/items/", "PUT /v1/items/{item_id}", "POST /v1/items/{item_id}/photo"}
    assert not app.skipped
    assert app.arguments("GET /v1/items/") == {
        "q": {"type": ["string", "null"]},
        "limit": {"type": "integer", "maximum": 100},
    }
    body = app.body("PUT /v1/items/{item_id}")
    assert body["required"] == ["name"]
    assert body["properties"]["size"] == {"enum": ["s", "l", None]}
    assert app.arguments("PUT /v1/items/{item_id}")["item_id"] == {"type": "integer"}
    assert app.tools["POST /v1/items/{item_id}/photo"].http.body.kind == "multipart"


def test_rails(read):
    app = read(sources.RAILS)
    assert set(app.tools) == {
        "GET /",
        *(f"{method} /categories/{{category_id}}/posts" for method in ("GET", "POST")),
        *(f"GET /categories/{{category_id}}/posts/recent{end}" for end in ("", "/{days}")),
        *(f"{method} /posts/{{id}}" for method in ("GET", "PUT", "PATCH", "DELETE")),
        "GET /posts/{id}/seen",
        "POST /posts/{post_id}/flag",
        *(f"{method} /api/{version}/ping" for method in ("GET", "POST") for version in ("v1", "v2")),
    }
    post = app.body("POST /categories/{category_id}/posts")["properties"]["post"]["properties"]
    assert (post["title"]["type"], post["tags"]["type"]) == (["string", "null"], "array")
    assert "kind" in app.arguments("GET /categories/{category_id}/posts")
    assert "`devise_for` at config/routes.rb:14" in app.skipped


def test_laravel(read):
    app = read(sources.LARAVEL)
    assert set(app.tools) == {
        *(f"{method} /api/v1/photo-albums/{{photo_album}}/photos" for method in ("GET", "POST")),
        *(f"{method} /api/v1/photos/{{photo}}" for method in ("GET", "DELETE")),
        "GET /staff/tidy",
        "GET /staff/tidy/{days}",
    }
    assert app.body("POST /api/v1/photo-albums/{photo_album}/photos") == {
        "type": "object",
        "properties": {
            "title": {"type": "string", "maxLength": 40},
            "tags": {"type": "array", "items": {"type": "integer"}},
        },
        "required": ["title"],
    }
    assert app.skipped == "routes/old.php: nothing that could be followed loads this file"


def test_aspnet(read):
    app = read(sources.ASPNET)
    assert set(app.tools) == {
        "POST /api/todos",
        "GET /api/v2/Orders/count",
        "GET /api/v2/Orders/{id}",
        "GET /seen",
        "GET /Home/About",
    }
    assert app.arguments("GET /api/v2/Orders/{id}") == {
        "id": {"type": "integer"},
        "full": {"type": "boolean"},
    }
    assert app.body("POST /api/todos") == {
        "type": "object",
        "properties": {"title": {"type": "string"}, "rank": {"type": "integer"}},
        "required": ["title"],
    }


def test_strapi(read):
    app = read(sources.STRAPI)
    assert set(app.tools) == {
        "GET /v1/dishes",
        "POST /v1/dishes",
        "GET /v1/dishes/{id}",
        "GET /v1/dishes/{id}/like",
    }
    assert app.body("POST /v1/dishes")["properties"]["data"]["required"] == ["name"]


def test_express(read):
    app = read(sources.EXPRESS)
    assert set(app.tools) == {
        *("GET /api/users", "POST /api/users", "GET /api/users/{id}/bye"),
        *("GET /files", "GET /files/raw", "GET /files/{name}/raw"),
    }
    assert list(app.arguments("GET /api/users")) == ["page"]
    assert app.body("POST /api/users")["required"] == ["name"]


@pytest.mark.parametrize(
    ("name", "acting"),
    [
        ("Django", {"GET /tidy/": "destructive", "GET /api/v1/books/{pk}/seen/": "network"}),
        ("Flask", {"GET /api/posts/bye": "network"}),
        ("Rails", {"GET /posts/{id}/seen": "network"}),
        ("Laravel", {"GET /staff/tidy": "destructive", "GET /staff/tidy/{days}": "destructive"}),
        ("ASP.NET", {"GET /seen": "network"}),
        ("Strapi", {"GET /v1/dishes/{id}/like": "network"}),
        ("Express", {"GET /api/users/{id}/bye": "destructive"}),
    ],
)
def test_only_a_get_whose_code_writes_is_not_read_only(read, name, acting):
    app = read(sources.APPS[name])
    assert app.acting_reads() == acting
    assert {tool.provenance for tool in app.tools.values()} == {"inferred"}
    assert app.reading.notes[0].startswith(f"Read as {name}.")


def flask_with(prefixes):
    blueprints = "".join(
        f"bp = Blueprint('b', 'b')\n@bp.get('/p{number}')\ndef view(): ...\n"
        f"app.register_blueprint(bp, url_prefix={prefix})\n"
        for number, prefix in enumerate(prefixes)
    )
    return {"app.py": f"from flask import Flask, Blueprint\nimport vault\napp = Flask('a')\n{blueprints}"}


def test_one_unknown_start_of_every_path_is_left_to_the_base_url(read):
    app = read(flask_with(["vault.root()"] * 3))
    assert set(app.tools) == {"GET /p0", "GET /p1", "GET /p2"}
    assert "give it in --base-url" in app.skipped


def test_different_unknown_prefixes_are_not_guessed(read):
    app = read(flask_with([f"vault.get('{each}')" for each in "abc"]))
    assert not app.tools
    assert app.skipped.count("only known at run time") == 3


def test_a_prefix_that_only_may_be_set_keeps_its_default(read):
    urls = """
from django.urls import path
import vault
prefix = ""
if root := vault.root():
    prefix = f"{root}/"
urlpatterns = [path(f"{prefix}a/", lambda request: 1)]
"""
    assert set(read({"settings.py": "ROOT_URLCONF = 'urls'", "urls.py": urls}).tools) == {"GET /a/"}


@pytest.mark.parametrize(
    ("templates", "expected"),
    [
        (paths.from_regex(r"^feed\.xml/?$"), ["/feed.xml"]),
        (paths.from_regex(r"^a/(?:page-(?P<n>[0-9]+)/)?$"), ["/a/page-{n}/", "/a/"]),
        (
            paths.from_regex(r"^(?:new|old)/(\d{4})/(?P<slug>[-\w()]+)/$"),
            ["/new/{arg1}/{slug}/", "/old/{arg1}/{slug}/"],
        ),
        (paths.from_regex(r"^a/delete?$"), ["/a/delete"]),
        (paths.from_regex(r"^(read|drop)/(?P<n>\d+)(.json)?/?$"), ["/read/{n}", "/drop/{n}"]),
        (paths.from_colons("/a(/:b(/:c))/*d", "()"), ["/a/{d}", "/a/{b}/{d}", "/a/{b}/{c}/{d}"]),
        (paths.from_colons("/a/:file{.:ext}", "{}"), ["/a/{file}", "/a/{file}.{ext}"]),
        (paths.from_braces("/a/{b:int}/{c?}"), ["/a/{b}/{c}", "/a/{b}"]),
        (paths.from_braces("/a/{b?}/c"), ["/a/{b}/c"]),
        (paths.from_angles("a/<id>/<int:id>"), ["/a/{id}/{id2}"]),
    ],
)
def test_patterns_become_templates(templates, expected):
    assert [paths.written(each)[0] for each in templates] == expected
