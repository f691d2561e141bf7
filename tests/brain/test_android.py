import pytest

from remit.brain.entries import read_entry
from tests.brain.projects import graph_of, names, write

MAIN = "app/src/main"
PROJECT = {
    "settings.gradle": "include ':app', ':old'\nproject(':old').projectDir = file('libs/legacy')",
    "gradle/libs.versions.toml": """
        [versions]
        ktx = "1.2"
        [libraries]
        androidx-core = { group = "androidx.core", name = "core-ktx", version.ref = "ktx" }
        [plugins]
        android-app = "com.android.application:8.0"
    """,
    "app/build.gradle.kts": """
        plugins { alias(libs.plugins.android.app); kotlin("android") }
        android {
            namespace = "com.shop"
            defaultConfig { applicationId = "com.shop.app" }
            signingConfigs { create("store") { storePassword = "unlisted" } }
            flavorDimensions += listOf("tier")
            productFlavors {
                create("free") { dimension = "tier"; applicationIdSuffix = ".free" }
                create("paid") { applicationId = computed() }
            }
            buildTypes { getByName("debug") { applicationIdSuffix = ".debug" } }
        }
        dependencies {
            implementation(projects.core.dataStore)
            implementation(
                platform(libs.androidx.core),
            )
            // implementation(project(":unused"))
            testImplementation(project(":old"))
        }
    """,
    "core/data-store/build.gradle": """
        apply plugin: 'com.android.library'
        dependencies {
            api project(path: ':old')
            implementation 'com.squareup:okio:3.0', "org.a:b:$version"
            compileOnly group: 'org.c', name: 'd', version: '1'
        }
    """,
    "libs/legacy/build.gradle": "",
    f"{MAIN}/AndroidManifest.xml": """
        <manifest xmlns:android="http://schemas.android.com/apk/res/android">
          <uses-permission android:name="android.permission.CAMERA" />
          <uses-permission android:name="android.permission.AD_ID" tools:node="remove" />
          <application android:icon="@mipmap/icon">
            <activity android:name=".ui.Main" android:exported="true">
              <intent-filter>
                <category android:name="android.intent.category.LAUNCHER" />
              </intent-filter>
              <intent-filter>
                <action android:name="android.intent.action.VIEW" />
                <data android:scheme="https" />
                <data android:host="shop.example" android:pathPrefix="/order" />
              </intent-filter>
            </activity>
          </application>
        </manifest>
    """,
    f"{MAIN}/res/mipmap-hdpi/icon.png": b"\x89PNG\0",
    f"{MAIN}/res/values/strings.xml": '<resources>\n<string name="title">Shop</string>\n</resources>',
    "other/src/main/res/values/strings.xml": '<resources><string name="title">Other</string></resources>',
    f"{MAIN}/res/layout/order_list.xml": """
        <com.shop.ui.Chart
            android:id="@+id/chart"
            android:text="@string/title" android:hint="@android:string/ok" />
    """,
    f"{MAIN}/java/Chart.java": """
        package com.shop.ui;
        class Chart { void f() { find(R.id.chart, android.R.string.title); g(Manifest.permission.CAMERA); } }
    """,
    f"{MAIN}/java/Main.kt": """
        package com.shop.ui
        import com.shop.R as ShopR
        class Main : Activity() {
            fun old() = OrderListBinding.inflate(inflater)
        }
        @Composable
        fun Orders() {
            Text(stringResource(ShopR.string.title), Modifier.testTag("order:${order.id}"))
        }
        fun NavGraphBuilder.screens() {
            composable("orders/{id}?tab={tab}") { Orders() }
            composable<Settings> { }
        }
        fun go(nav: NavController) {
            nav.navigate("orders/$id")
            nav.navigate(Settings(1))
        }
    """,
    "app/src/androidTest/Check.kt": 'fun shown() {\n  rule.onNodeWithTag("order:$id")\n}\n',
}


@pytest.fixture(params=["\n", "\r\n"])
def graph(tmp_path, request):
    graph_of(tmp_path, PROJECT).close()
    for path in PROJECT if request.param != "\n" else ():
        file = tmp_path / "project" / path
        file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().replace(b"\n", b"\r\n"))
    with graph_of(tmp_path) as graph:
        yield graph


def listed(graph, kind):
    return [each.name + each.signature for each in graph.of_kind(kind)]


def test_modules_and_dependencies(graph):
    assert [(x.name, x.relation) for x in graph.callers(":libs:legacy")] == [
        (":app", "testImplementation"),
        (":core:data-store", "api"),
    ]
    assert listed(graph, "library") == [
        *("com.squareup:okio 3.0", "org.a:b $version", "org.c:d 1"),
        "libs.androidx.core androidx.core:core-ktx:1.2",
    ]
    assert [each.name for each in graph.of_kind("plugin")] == [
        *("org.jetbrains.kotlin.android", "com.android.library", "libs.plugins.android.app")
    ]
    assert names(graph.impact({"gradle/libs.versions.toml": [(2, 2)]}).reached) == [
        "libs.androidx.core",
        ":app",
    ]
    assert graph.mermaid().split() == [
        *("flowchart", "LR", 'm0[":app"]', 'm1[":core:data-store"]', "m0", "-->", "m1"),
        *('m2[":libs:legacy"]', "m1", "-->", "m2"),
    ]


def test_application_ids_and_variants(graph):
    assert listed(graph, "application_id") == ["com.shop.app"]
    assert listed(graph, "variant") == [
        *("freeDebug com.shop.app.free.debug", "freeRelease com.shop.app.free", "paidDebug", "paidRelease")
    ]
    assert "unlisted" not in repr(graph.edges.view.facts("app/build.gradle.kts"))


def test_the_manifest(graph):
    assert listed(graph, "activity") == ["Main (launcher)"]
    assert listed(graph, "permission") == ["android.permission.CAMERA"]
    assert names(graph.callers("android.permission.CAMERA")) == ["Chart.f"]
    reached = graph.impact({f"{MAIN}/java/Main.kt": [(3, 3)]}).reached
    assert [(x.kind, x.name) for x in reached] == [
        ("activity", "Main"),
        ("deep_link", "https://shop.example/order*"),
    ]


def test_resources_and_their_uses(graph):
    assert [
        (x.name, x.line, x.guess) for x in graph.callers(f"{MAIN}/res/values/strings.xml:R.string.title")
    ] == [
        ("Orders", 8, False),
        ("R.layout.order_list", 3, False),
    ]
    assert graph.impact({"other": None}).reached == []
    assert names(graph.callers("R.id.chart")) == ["Chart.f"]
    assert names(graph.callers("R.layout.order_list")) == ["Main.old"]
    assert names(graph.callers("Chart", uses=True)) == ["R.layout.order_list"]
    assert [each.path for each in graph.callers("R.mipmap.icon")] == [f"{MAIN}/AndroidManifest.xml"]


def test_composables_routes_and_tags(graph):
    assert listed(graph, "composable") == ["Orders()"]
    assert listed(graph, "route") == ["orders/{}", "Settings"]
    assert names(graph.callers("Settings")) == ["go"]
    reached = {each.name for each in graph.impact({f"{MAIN}/java/Main.kt": [(7, 7)]}).reached}
    assert reached == {"orders/{}", "screens", "go", "order:{}", "shown"}


def test_a_tag_in_a_constant_is_known_by_its_value_too(tmp_path):
    files = {
        "Ui.kt": 'const val LIST_TAG = "list"\nfun show() = Modifier.testTag(LIST_TAG)\n',
        "test/A.kt": 'fun a() = onNodeWithTag(LIST_TAG)\nfun b() = onNodeWithTag("list")\n',
    }
    with graph_of(tmp_path, files) as graph:
        assert sorted(listed(graph, "test_tag")) == ["LIST_TAG = list", "list"]
        assert [each.name for each in graph.impact({"Ui.kt": [(2, 2)]}).reached if each.is_test] == ["a", "b"]


def test_the_command_lists_a_kind(world):
    write(world.repo, PROJECT)
    done = world.remit("brain", "find", "--kind", "application_id")
    assert done.stdout == "app/build.gradle.kts:4  application_id com.shop.app\n"
    assert world.remit("brain", "find", "--kind", "route", "sett").stdout.endswith("  route Settings\n")
    assert "route, test_tag" in world.remit("brain", "find", "--kind", "tag").stderr
    assert "Give a NAME" in world.remit("brain", "find").stderr


def test_entities_and_deep_nesting_get_no_hold(tmp_path):
    (tmp_path / "private.txt").write_text("@string/leaked")
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))
    head = f'<!DOCTYPE r [<!ENTITY e0 "ha">{entities}<!ENTITY out SYSTEM "{tmp_path}/private.txt">]>'
    body = '<resources><string name="a" b="&e12;">&out;</string><string name="b">&e12;</string></resources>'
    files = {
        "res/values/entities.xml": head + body,
        "res/values/deep.xml": '<resources><string name="c">' + "<a>\n" * 100_000,
        "build.gradle": "a {\n" * 50_000,
        "x.versions.toml": "a = " + "[" * 100_000,
    }
    with graph_of(tmp_path, files) as graph:
        assert sorted(listed(graph, "resource")) == ["R.string.a", "R.string.b", "R.string.c"]
        assert graph.edges.view.facts("res/values/entities.xml").references == []
    assert not read_entry("res/values/entities.xml", (head + body).encode()).facts.has_errors
    assert read_entry("res/values/a.xml", b"<a>\n<b></a>").facts.has_errors
