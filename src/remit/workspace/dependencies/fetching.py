"""A tree in which package managers find the proxy, and a cache that they may write."""

from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec.structs import replace

from remit.core.effects import Effect, Outcome, RunCommand
from remit.gate.installs import Setup
from remit.policy.arguments import program_name
from remit.workspace.dependencies import ecosystems, pnpm_store
from remit.workspace.dependencies.recipes import GRADLE_SCRIPT
from remit.workspace.tree import Tree

if TYPE_CHECKING:
    from remit.effects.proxy import Listener

_DOWNLOADS = ".git/downloads"  # never kept. pnpm insists that its store stays at one path
_MAVEN_PROXY = """<proxy><id>remit-{scheme}</id><protocol>{scheme}</protocol>
<host>127.0.0.1</host><port>{port}</port><nonProxyHosts>{direct}</nonProxyHosts>
<username>remit</username><password>${{env.REMIT_PROXY_PASSWORD}}</password></proxy>"""
# No task of Gradle's own fetches what is needed only to run the tests.
_FETCH_ALL = """allprojects { project ->
    project.tasks.register("fetchAll") { task ->
        project.configurations.findAll { it.canBeResolved }.each { configuration ->
            def external = configuration.incoming.artifactView { view ->
                view.lenient(!configuration.name.endsWith("Classpath"))
                view.componentFilter { !(it instanceof ProjectComponentIdentifier) }
            }.files
            task.doLast { external.files }
        }
    }
}
"""


class Fetching:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree

    def open_port(self) -> "Listener":
        return self._tree.open_port()

    def perform(self, effect: Effect) -> Outcome:
        assert isinstance(effect, RunCommand)
        if not isinstance(effect, Setup):
            return self._tree.perform(self._adapted(effect))
        outcome, texts = Outcome(), []
        for argv in effect.commands:
            outcome = self._tree.perform(
                self._adapted(RunCommand(argv, effect.cwd, effect.timeout, env=effect.env))
            )
            texts.append(outcome.text)
            if outcome.exit_code != 0:
                break
        return replace(outcome, text="".join(texts), touched=())

    def _adapted(self, command: RunCommand) -> RunCommand:
        tree, env, argv = self._tree, dict(command.env), command.argv
        argv = tuple(self._temporary(word, _FETCH_ALL) if word == GRADLE_SCRIPT else word for word in argv)
        if program_name(argv[0]) != "npm":  # which warns of a setting that it doesn't know
            store = f"{tree.root}/{_DOWNLOADS}/pnpm"
            env |= {"npm_config_store_dir": store, "pnpm_config_store_dir": store}
            if any(each.program == "pnpm" for each in ecosystems.commands_in(argv)):
                pnpm_store.adopt(tree, store)
        if "HTTPS_PROXY" not in env:
            return replace(command, env=tuple(env.items()))
        if tree.tier != "namespaces":  # where the user's caches are read-only, not copy-on-write
            env["npm_config_cache"] = f"{tree.root}/{_DOWNLOADS}/npm"
            for ecosystem in ecosystems.used_by(argv):
                env |= ecosystems.package_variables(ecosystem, f"{tree.root}/{ecosystem.packages}", {})
        proxy, direct = urlsplit(env["HTTPS_PROXY"]), env["NO_PROXY"].replace(",", "|")
        java = {"proxyHost": proxy.hostname, "proxyPort": proxy.port, "proxyUser": proxy.username}
        java |= {"proxyPassword": proxy.password, "nonProxyHosts": direct}
        options = [
            f"-D{scheme}.{name}={value}" for scheme in ("http", "https") for name, value in java.items()
        ]
        options.append("-Djdk.http.auth.tunneling.disabledSchemes=")
        env["GRADLE_OPTS"] = " ".join([tree.sources.env.get("GRADLE_OPTS", ""), *options]).strip()
        if program_name(argv[0]) == "mvn":  # which reads no variable and no property for it
            proxies = (
                _MAVEN_PROXY.format(scheme=each, port=proxy.port, direct=direct) for each in ("http", "https")
            )
            settings = f"<settings><proxies>{''.join(proxies)}</proxies></settings>"
            has_own = any(each.endswith(".m2/settings.xml") for each in tree.sources.host.readable)
            words = (*argv, *tree.sources.snapshot.base.read(".mvn/maven.config").split())
            option = (
                "-gs" if has_own or any(each.startswith(("-s", "--settings")) for each in words) else "-s"
            )
            argv = (argv[0], option, self._temporary("remit-proxy.xml", settings), *argv[1:])
            env["REMIT_PROXY_PASSWORD"] = proxy.password or ""
        return replace(command, argv=argv, env=tuple(env.items()))

    def _temporary(self, name: str, text: str) -> str:
        """A file outside the workspace, where only a command can write."""
        path = f"{self._tree.temp}/{name}"
        self._tree.perform(RunCommand(("sh", "-c", 'printf %s "$1" > "$2"', "sh", text, path)))
        return path
