"""A real Gitea and a real Kinto, driven by a scripted model. What happened is checked in the app itself."""

import json
import re
import secrets
import urllib.request
from urllib.parse import urlencode

import pytest

from tests.calling import real_apps
from tests.calling.support import call_tool, named_approval, stored, waiting
from tests.chat.support import run
from tests.support.model_server import call, calls, say
from tests.support.secret_service import Session

DONE = say("Done.")


@pytest.fixture(scope="module")
def gitea():
    with real_apps.gitea() as app:
        yield app


class Project:
    """A new repository in Gitea, with three issues, and a workspace that has synced the app."""

    def __init__(self, world, gitea):
        self.gitea, self.where = gitea, {"owner": gitea.user, "repo": secrets.token_hex(4)}
        self.path = "/api/v1/repos/{owner}/{repo}".format(**self.where)
        gitea.api("POST", "/api/v1/user/repos", {"name": self.where["repo"]})
        label = gitea.api("POST", f"{self.path}/labels", {"name": "wontfix", "color": "#ffffff"})["id"]
        for title, labels in (("one", [label]), ("two", []), ("three", [label])):
            gitea.api("POST", f"{self.path}/issues", {"title": title, "labels": labels})
        world.env["GITEA_TOKEN"] = gitea.token
        header = "Authorization: token env:GITEA_TOKEN"
        assert world.remit("sync", "--openapi", gitea.url, "--auth-header", header).returncode == 0

    def call(self, name, *fields, **arguments):
        return call("app_call", name=f"gitea_{name}", arguments=self.where | arguments, reply_fields=fields)

    def issues(self):
        return {
            each["title"]: each["state"] for each in self.gitea.api("GET", f"{self.path}/issues?state=all")
        }


@pytest.mark.parametrize(
    ("flags", "status", "reads", "after"),
    [
        (["--read-only", "--confirm"], 0, True, None),
        (["--dry-run", "--confirm"], 0, False, None),
        ([], 3, True, None),
        (
            ["--confirm", "--strict"],
            3,
            True,
            {"one": "closed", "two": "open", "three": "open", "new": "open"},
        ),
    ],
)
def test_gitea_has_only_what_each_flag_let_through(world, gitea, flags, status, reads, after):
    project = Project(world, gitea)
    before = project.issues()
    writes = calls(
        project.call("issueCreateIssue", body={"title": "new"}),
        project.call("issueEditIssue", index=1, body={"state": "closed"}),
        project.call("issueDelete", index=2),
    )

    ran = run(world, [project.call("issueGetIssue", "title", index=2), writes, DONE], *flags)

    assert (ran.status, '{"title":"two"}' in ran.results[0]) == (status, reads)
    assert project.issues() == (after or before)
    if status == 3:
        world.remit("approve", "--all", waiting(world)[0]["id"])
        assert run(world, [DONE], "--continue", prompt="").status == 0
        assert project.issues() == {"one": "closed", "three": "open", "new": "open"}
    assert gitea.token not in ran.sent and gitea.token.encode() not in stored(world)


def test_closing_every_wontfix_issue_page_by_page(world, gitea):
    project = Project(world, gitea)
    world.git("remote", "add", "origin", "{}/{owner}/{repo}.git".format(gitea.url, **project.where))
    pages = [project.call("issueListIssues", "number", labels="wontfix", limit=1, page=n) for n in (1, 2)]
    closing = calls(
        *(project.call("issueEditIssue", "state", index=n, body={"state": "closed"}) for n in (3, 1))
    )

    ran = run(world, [call("app_search", query="close an issue"), *pages, closing, DONE], "--confirm")

    found, first, second, *_ = ran.results
    assert (
        "remote there is {owner}/{repo}".format(**project.where) in ran.sent
        and "gitea_issueEditIssue" in found
    )
    assert '[{"number":3}]' in first and '{"page":2}' in first
    assert '[{"number":1}]' in second and "Next page" not in second
    assert project.issues() == {"one": "closed", "two": "open", "three": "closed"}


def test_an_upload_and_a_path_with_a_slash(world, gitea):
    project = Project(world, gitea)
    upload = {"index": 1, "body": {"attachment": "data:text/plain;name=a.txt;base64,aGk="}}
    file = {"filepath": "docs/a b.md", "body": {"content": "aGk="}}

    for name, arguments in (("issueCreateIssueAttachment", upload), ("repoCreateFile", file)):
        assert call_tool(world, name, project.where | arguments, "--confirm").returncode == 0

    assert [(a["name"], a["size"]) for a in gitea.api("GET", f"{project.path}/issues/1/assets")] == [
        ("a.txt", 2)
    ]
    assert [each["path"] for each in gitea.api("GET", f"{project.path}/contents/docs")] == ["docs/a b.md"]


def test_doctor_verifies_giteas_tools_and_changes_nothing(world, gitea):
    project = Project(world, gitea)
    before = project.issues()

    done = world.remit("doctor", "--write", "--json")

    results = {each["name"]: each["result"] for each in json.loads(done.stdout)["apps"][0]["tools"]}
    assert (
        done.returncode == 0 and results["gitea_userGetCurrent"] == results["gitea_getVersion"] == "verified"
    )
    assert results["gitea_issueDelete"] == "verified" and results["gitea_issueDeleteStopWatch"] == "unproven"
    assert "absent" not in results.values() and project.issues() == before
    assert json.loads(world.remit("tools", "getVersion", "--json").stdout)["provenance"] == "verified"


def approve_in_a_browser(gitea, url):
    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    )

    def submit(page, action, **fields):
        hidden = re.findall(
            r'<input type="hidden" name="(\w+)" value="([^"]*)"', browser.open(page).read().decode()
        )
        return browser.open(gitea.url + action, urlencode(dict(hidden) | fields).encode()).read()

    submit(f"{gitea.url}/user/login", "/user/login", user_name=gitea.user, password=gitea.password)
    return submit(url, "/login/oauth/grant", granted="true")


def test_logging_in_to_gitea_by_code_with_pkce_and_refreshing(world, gitea):
    client = {"name": "remit", "redirect_uris": ["http://127.0.0.1/"], "confidential_client": False}
    client_id = gitea.api("POST", "/api/v1/user/applications/oauth2", client)["client_id"]
    world.remit("sync", "--openapi", gitea.url)
    with Session(world) as session:
        session.start_keyring()
        assert "HTTP 401" in call_tool(world, "userGetCurrent").stderr
        with world.start("login", "--oauth", "code", "--client-id", client_id) as process:
            try:
                assert b"terminal" in approve_in_a_browser(gitea, process.stderr.readline().split()[-1])
                assert process.wait(60) == 0, process.stderr.read()
            finally:
                process.kill()
        me = call_tool(world, "userGetCurrent", {}, "--fields", "login")

    assert json.loads(me.stdout) == {"login": gitea.user}
    # This Gitea's tokens last less than remit's margin, so the call had to refresh.
    asked = [
        each["initiator"] for each in world.history() if "access_token" in each["arguments"].get("url", "")
    ]
    assert asked == ["user", "remit"]


def test_kinto_through_the_agent_in_a_folder_that_is_no_repository(world):
    (folder := world.home / "ops").mkdir()
    records, place = "/v1/buckets/b/collections/c/records", {"bucket_id": "b", "collection_id": "c"}
    with real_apps.kinto() as kinto:
        world.env["PASSWORD"] = kinto.password
        assert world.remit("sync", "--openapi", kinto.url, cwd=folder).returncode == 0
        world.remit("login", "--basic", kinto.user, "--secret", "env:PASSWORD", cwd=folder)
        script = [
            call("kinto_update_bucket", id="b", body={}),
            call("kinto_update_collection", bucket_id="b", id="c", body={}),
            calls(*(call("kinto_update_record", **place, id=n, body={"data": {"n": 1}}) for n in "xyz")),
            call("kinto_patch_record", **place, id="x", body={"data": {"n": None}}),
            call("kinto_get_records", **place, _limit=2, reply_fields=["id", "n"]),
            call("kinto_delete_record", **place, id="y"),
        ]
        ran = run(world, script, "--confirm", cwd=folder)
        assert (
            '{"data":[{"n":null,"id":"x"},{"n":1,"id":"z"}]}' in ran.results[-1]
            and "_token" in ran.results[-1]
        )
        assert ran.status == 3 and len(kinto.api("GET", records)["data"]) == 3
        world.remit("approve", waiting(world)[0]["id"])
        assert run(world, [DONE], "--continue", prompt="", cwd=folder).status == 0
        batch = {"body": {"requests": [{"method": "DELETE", "path": "/buckets/b"}]}}
        assert named_approval(call_tool(world, "batch", batch, "--confirm", cwd=folder))

        assert {each["id"]: each["n"] for each in kinto.api("GET", records)["data"]} == {"x": None, "z": 1}
