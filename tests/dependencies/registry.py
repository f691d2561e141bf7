"""A registry on loopback for Python, Node, Go, Cargo and Maven, built as a test starts."""

import base64
import gzip
import hashlib
import io
import json
import tarfile
import zipfile

from tests.network.servers import Site

NAMES = ("tiny", "extra")


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return buffer.getvalue()


def tarred(files):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return gzip.compress(buffer.getvalue(), mtime=0)


def registry():
    """Not at 127.0.0.1, which a command takes for the sandbox's own."""
    site = Site(address="127.0.0.2")
    site.url = f"http://{site.host}"
    for name in NAMES:
        for pages in (_python, _npm, _go, _cargo, _maven):
            site.pages |= pages(name, site.url)
    return site


def _python(name, url):
    info, file = f"{name}-1.0.dist-info", f"{name}-1.0-py3-none-any.whl"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"
    wheel = zipped(
        {
            f"{name}.py": f"WORD = {name!r}\ndef main():\n    print(WORD)\n",
            f"{info}/METADATA": metadata,
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": f"[console_scripts]\n{name}-word = {name}:main\n",
            f"{info}/RECORD": "",
        }
    )
    link = f'<!DOCTYPE html><a href="{url}/{file}" data-core-metadata="true">{file}</a>'
    return {f"/simple/{name}/": link.encode(), f"/{file}": wheel, f"/{file}.metadata": metadata.encode()}


def _npm(name, url):
    manifest = {"name": name, "version": "1.0.0"}
    tarball = tarred(
        {"package/package.json": json.dumps(manifest), "package/index.js": f"exports.word = '{name}'"}
    )
    path = f"/{name}/-/{name}-1.0.0.tgz"
    dist = {
        "tarball": url + path,
        "integrity": f"sha512-{base64.b64encode(hashlib.sha512(tarball).digest()).decode()}",
    }
    listing = {
        "name": name,
        "dist-tags": {"latest": "1.0.0"},
        "versions": {"1.0.0": manifest | {"dist": dist}},
    }
    return {f"/{name}": json.dumps(listing).encode(), path: tarball}


def _go(name, _):
    module = f"example.test/{name}"
    files = {"go.mod": f"module {module}\n", "a.go": f'package {name}\nconst   Word = "{name}"\n'}
    return {
        f"/{module}/@v/list": b"v1.0.0\n",
        f"/{module}/@v/v1.0.0.info": b'{"Version": "v1.0.0"}',
        f"/{module}/@v/v1.0.0.mod": files["go.mod"].encode(),
        f"/{module}/@v/v1.0.0.zip": zipped({f"{module}@v1.0.0/{path}": text for path, text in files.items()}),
    }


def _cargo(name, url):
    crate = tarred(
        {
            f"{name}-1.0.0/Cargo.toml": f'[package]\nname = "{name}"\nversion = "1.0.0"\n',
            f"{name}-1.0.0/src/lib.rs": f'pub const WORD: &str = "{name}";\n',
        }
    )
    row = {
        "name": name,
        "vers": "1.0.0",
        "deps": [],
        "cksum": hashlib.sha256(crate).hexdigest(),
        "features": {},
    }
    return {
        "/index/config.json": json.dumps({"dl": f"{url}/crates"}).encode(),
        f"/index/{name[:2]}/{name[2:4]}/{name}": json.dumps(row).encode(),
        f"/crates/{name}/1.0.0/download": crate,
    }


def _maven(name, _):
    def pom(artifact, packaging):
        return (
            f"<project><modelVersion>4.0.0</modelVersion><groupId>test</groupId><artifactId>{artifact}</artifactId>"
            f"<version>1</version><packaging>{packaging}</packaging></project>"
        ).encode()

    return {
        f"/maven/test/{name}/1/{name}-1.pom": pom(name, "jar"),
        f"/maven/test/{name}/1/{name}-1.jar": zipped({"word.txt": name}),
        "/maven/test/parent/1/parent-1.pom": pom("parent", "pom"),
    }
