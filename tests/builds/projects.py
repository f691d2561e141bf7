"""A Gradle project that stands in for an Android app: real aapt makes its APK, in the plugin's layout."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import need

FRAMEWORK = Path("/usr/share/android-framework-res/framework-res.apk")
JUNIT = Path("/usr/share/java/junit4.jar")
MANIFEST = """<manifest xmlns:android="http://schemas.android.com/apk/res/android" package="com.example.shop">
<uses-sdk android:minSdkVersion="24" android:targetSdkVersion="34"/><application android:hasCode="false"/>
</manifest>
"""
APP_SCRIPT = f"""\
plugins {{ id 'java' }}
def applicationId = 'com.example.shop'
dependencies {{ testImplementation files('{JUNIT}', '{JUNIT.with_name("hamcrest.jar")}') }}
def local = new Properties()
rootProject.file('local.properties').withInputStream {{ local.load(it) }}
println "local: ${{local.keySet()}}, services: ${{file('google-services.json').exists()}}"
println "daemon: ${{ProcessHandle.current().info().startInstant().get()}}"
tasks.register('assembleDebug', Exec) {{
    def out = file('build/outputs/apk/debug')
    def key = file(project.property('android.injected.signing.store.file'))
    dependsOn 'classes'
    inputs.files('src/main/AndroidManifest.xml', key)
    outputs.dir(out)
    commandLine 'aapt', 'package', '-f', '-M', 'src/main/AndroidManifest.xml', '-F', "$out/app-debug.apk",
        '-I', "${{local['sdk.dir']}}/platforms/android-34/android.jar"
    doLast {{
        assert key.exists()
        new File(out, 'output-metadata.json').text = groovy.json.JsonOutput.toJson([
            version: 3, applicationId: applicationId, variantName: 'debug',
            elements: [[type: 'SINGLE', filters: [], outputFile: 'app-debug.apk']]])
    }}
}}
"""
CART = "app/src/main/java/shop/Cart.java"
APP = {
    ".gitignore": "build/\n.gradle/\nlocal.properties\ngoogle-services.json\n",
    "settings.gradle": "include 'app'\n",
    "gradle.properties": "org.gradle.jvmargs=-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC\n",
    "app/build.gradle": APP_SCRIPT,
    "app/src/main/AndroidManifest.xml": MANIFEST,
    CART: "package shop;\npublic class Cart {\n    static int total() { return 2; }\n}\n",
    "app/src/test/java/shop/CartTest.java": """package shop;
public class CartTest {
    @org.junit.Test public void adds() {
        org.junit.Assert.assertEquals(3, Cart.total());
    }
    @org.junit.Test public void isSteady() {}
}
""",
}


def need_android_tools():
    need("aapt", "apksigner", "keytool")
    if not (FRAMEWORK.exists() and JUNIT.exists()):
        pytest.skip("Debian's android-framework-res and junit4 are not installed")


def install_sdk(folder):
    (platform := folder / "platforms/android-34").mkdir(parents=True)
    (platform / "android.jar").symlink_to(FRAMEWORK)
    return folder


def small_apk(folder):
    (folder / "AndroidManifest.xml").write_text(MANIFEST)
    command = ["aapt", "package", "-M", "AndroidManifest.xml", "-I", FRAMEWORK, "-F", "small.apk"]
    subprocess.run(command, cwd=folder, check=True)
    return folder / "small.apk"


def scripted_app(apk, variants=("debug",)):
    """Its wrapper only lays out what Gradle would, so it costs no JVM."""
    lines, files = ["#!/bin/sh -e", 'echo "$@"'], {}
    for variant in variants:
        element = {"filters": [], "outputFile": "app.apk"}
        files[f"{variant}.json"] = json.dumps(
            {"applicationId": "com.example.shop", "variantName": variant, "elements": [element]}
        )
        out = f"app/build/outputs/apk/{variant}"
        lines.append(f"mkdir -p {out}; cp small {out}/app.apk; cp {variant}.json {out}/output-metadata.json")
        lines.append(f"echo '> Task :app:assemble{variant[0].upper()}{variant[1:]}'")
    return files | {
        ".gitignore": APP[".gitignore"],
        "settings.gradle": "",
        "app/build.gradle": "plugins { id 'com.android.application' }\n",
        "gradlew": "\n".join(lines) + "\n",
        "small": apk.read_bytes(),
    }


def signer_of(apk):
    said = subprocess.check_output(["apksigner", "verify", "--print-certs", apk], text=True)
    [line] = [each for each in said.splitlines() if "certificate SHA-256" in each]
    return line.split()[-1]


def owner_of(keystore, password="android"):
    said = subprocess.check_output(
        ["keytool", "-list", "-keystore", keystore, "-storepass", password], text=True
    )
    return said.split("(SHA-256): ")[1].split()[0].replace(":", "").lower()


def kotlinc():
    """conda's launcher works only in an activated environment."""
    need("kotlinc")
    found = Path(shutil.which("kotlinc"))
    inner = found.parents[1] / "libexec/kotlin/bin/kotlinc"
    return inner if inner.exists() else found
