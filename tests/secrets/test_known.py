import random
from urllib.parse import quote

import pytest

from remit.secrets.known import from_environment, from_file
from tests.support.fake_secrets import draw, private_key, token

VALUE = draw(random.Random(1), 18)


@pytest.mark.parametrize(
    "name",
    [
        "OPENAI_API_KEY",
        "REMIT_LOCAL_KEY",
        "PGPASSWORD",
        "MYSQL_PWD",
        "SMTP_PASS",
        "GH_TOKEN",
        "SECRET_KEY_BASE",
    ],
)
def test_a_name_marks_a_credential(name):
    assert from_environment({name: f" {VALUE}\n"}) == {VALUE: name.lower().replace("_", "-")}


@pytest.mark.parametrize(
    "value",
    ["{}", "postgres://app:{}@db/app", "Server=db;Password={};", "-Ddb.password={} -Xmx1g", "Bearer {}"],
)
def test_a_shape_marks_a_credential(value):
    secret = token() if value == "{}" else VALUE
    assert list(from_environment({"SETTING": value.format(secret)})) == [secret]


def test_a_password_in_a_url_is_known_decoded_too():
    password = VALUE + "@/"
    assert password in from_environment({"DATABASE_URL": f"mysql://u:{quote(password, safe='')}@db"})


def test_a_phrase_is_a_password():
    assert from_environment({"DB_PASSWORD": "plum-orchard-by-night"})


def test_the_file_of_a_key_is_read(tmp_path):
    (tmp_path / "key").write_text(f"\ufeff{VALUE}\r\n")
    env = {"OPENAI_API_KEY_FILE": str(tmp_path / "key"), "A_TOKEN_FILE": str(tmp_path / "none")}
    assert from_environment(env) == {VALUE: "openai-api-key"}


@pytest.mark.parametrize(
    "setting",
    [
        f"PWD=/tmp/{VALUE}",
        f"SSH_AUTH_SOCK=/tmp/ssh-{VALUE}/agent.1",
        f"GOOGLE_APPLICATION_CREDENTIALS=/tmp/{VALUE}.json",
        f"PUBLIC_KEY={VALUE}",
        f"GIT_COMMIT={VALUE}",
        f"API_KEY={VALUE[:7]}",
        "GIT_CONFIG_KEY_0=safe.directory",
        "TOKEN_LIFETIME=604812000",
        "TOKEN_URL=https://login.internal/token",
        "DATABASE_URL=postgres://postgres:postgres@localhost/app",
        *(
            f"DB_PASSWORD={dummy}"
            for dummy in (
                *(
                    "postgres",
                    "password",
                    "localhost",
                    "changeme",
                    "your-key-here",
                    "xxxxxxxxxx",
                    "${OTHER_ONE}",
                ),
                *(
                    "<fill in>",
                    "Password123!",
                    "mysecretpassword",
                    "sunshine",
                    "12345678",
                    "/run/secrets/database",
                ),
            )
        ),
    ],
)
def test_no_credential(setting):
    assert from_environment(dict([setting.split("=", 1)])) == {}


@pytest.mark.parametrize(
    "line",
    ["A_TOKEN={}", "export A_TOKEN='{}'", ' A_TOKEN = "{}" # live', "A_TOKEN={} # live", "# A_TOKEN={}"],
)
def test_dotenv_as_people_write_it(line):
    text = f"{line.format(VALUE)}\r\nDEBUG=true\r\nEMPTY_TOKEN=\r\nHOST=db.internal\r\n"
    assert from_file("app/.env.local", text.encode()) == {VALUE: "a-token"}


def test_an_unclosed_quote_hides_no_later_setting():
    assert VALUE in from_file(".env", f'NAME="half\nA_TOKEN="{VALUE}"\n'.encode())


def test_a_template_has_no_credentials():
    assert from_file(".env.example", f"A_TOKEN={VALUE}".encode()) == {}


def test_a_password_that_is_also_the_projects_name_is_not_known():
    assert from_file(".env", b"DB_USER=book_shop\nDB_PASSWORD=book_shop\n") == {}


def test_properties():
    text = f"sdk.dir=/opt/sdk\nkeyAlias=upload-alias\nstorePassword : {VALUE[:9]}\\\n  {VALUE[9:]}\\=\n"
    found = from_file("key.properties", text.encode())
    assert found[f"{VALUE}="] == "storepassword"
    assert all(value.startswith(VALUE) for value in found)


def test_android_resources():
    text = f"""<resources><string name="app">Book shop</string>
        <string translatable="false" name="maps_api_key">{VALUE}&amp;</string></resources>"""
    assert f"{VALUE}&" in from_file("secrets.xml", text.encode())
    assert "Book shop" not in from_file("secrets.xml", text.encode())


@pytest.mark.parametrize("name", ["tls.pem", "id_ed25519", ".env"])
def test_the_lines_of_a_private_key(name):
    key = private_key(random.Random(2))
    text = 'SIGNER="{}"'.format(key.replace("\n", "\\n")) if name == ".env" else key
    assert set(from_file(name, text.encode())) == set(key.split("\n")[2:-2])


def test_a_certificate_is_public():
    assert (
        from_file("ca.pem", private_key(random.Random(2), "").replace("PRIVATE KEY", "CERTIFICATE").encode())
        == {}
    )


def test_any_bytes_can_be_read():
    rng = random.Random(3)
    for name in (".env", "a.jks", "a.key", "key.properties", "secrets.xml") * 40:
        data = b"".join(
            rng.choices(
                [b"A_TOKEN", b"=", b'"', b"\\", b"\\ud800", b"\n", b"<a", b">", b"\xff", b"://"], k=60
            )
        )
        assert all(len(value) >= 8 for value in from_file(name, data))
