"""What `django.setup()` does for the project's own apps, since their configs may hold or register routes."""

from remit.apps.frameworks.evaluation.python import Python
from remit.apps.frameworks.evaluation.values import (
    HOLE,
    Class,
    Foreign,
    Function,
    Scope,
    Value,
    forced,
    kinds_of,
    text_of,
    texts,
    truth,
)


class Registry:
    """Stands for `django.apps.apps`."""

    def __init__(self, python: Python, settings: Scope) -> None:
        self._python, self._importer = python, settings.file.path
        self._listed = settings.get("INSTALLED_APPS")
        self._installed = texts(self._listed)
        self._configs: dict[str, Foreign] = {}

    def start(self) -> None:
        self._python.intercept = self._answer
        for config in filter(None, map(self._config, self._installed)):
            self._configs[config.attributes["label"]] = config
        for config in list(self._configs.values()):
            if isinstance(ready := self._python.attribute(config, "ready"), Function):
                self._python.call(ready, [], {}, ready.place)

    def _config(self, entry: str) -> Foreign | None:
        """None for a library's app."""
        found = self._python.imported(entry, self._importer)
        cls = found if isinstance(found, Class) else _default_config(self._module(f"{entry}.apps"))
        name = "".join(texts(cls.member("name", None))) if cls else entry
        if not self._python.finder.find(name, self._importer):
            return None
        module = self._python.imported(name, self._importer)
        config = (
            self._python.instance(cls, [name, module], {}, cls.place)
            if cls
            else Foreign("AppConfig", args=[])
        )
        label = "".join(texts(cls.member("label", None))) if cls else ""
        config.attributes |= {"name": name, "label": label or name.rpartition(".")[2], "module": module}
        return config if isinstance(config, Foreign) else None

    def _module(self, dotted: str) -> Scope | None:
        path = self._python.finder.find(dotted, self._importer) if HOLE not in dotted else None
        return self._python.module(path) if path else None

    def _answer(self, call: Foreign) -> Value:
        match call.name:
            case "get_app_config":
                return self._configs.get(text_of(call.argument(0, "app_label")), call)
            case "get_app_configs":
                return list(self._configs.values())
            case "is_installed" if truth(name := call.argument(0, "app_name")):
                return self._is_installed(text_of(name), call)
            case "get_models" if call.of in self._configs.values():
                return self._models(call.of)
            case "module_has_submodule" if isinstance(package := call.argument(0), Scope):
                return bool(self._python.finder.find(f".{text_of(call.argument(1))}", package.file.path))
            case "autodiscover_modules":
                for config in self._configs.values():
                    for name in texts(call.args):
                        self._module(f"{config.attributes['name']}.{name}")
        return call

    def _is_installed(self, name: str, unknown: Foreign) -> Value:
        own = (each.attributes["name"] for each in self._configs.values())
        if name in own or any(name == each.partition(".apps.")[0] for each in self._installed):
            return True
        is_whole = isinstance(self._listed, list) and all(map(truth, self._listed))
        # A library's config, such as `shop.Config`, may stand for the app.
        return False if is_whole and not any(f"{name}." in each for each in self._installed) else unknown

    def _models(self, config: Foreign) -> list[Value]:
        name = f"{config.attributes['name']}.models"
        inside = self._python.finder.inside(first.file.path) if (first := self._module(name)) else []
        modules = [first, *(self._module(f"{name}.{each}") for each in inside)]
        return [cls for each in modules for cls in _classes(each) if _is_concrete_model(cls)]


def _classes(module: Scope | None) -> list[Class]:
    """Those that it defines, and not those that it imports."""
    return [each for each in module.names.values() if isinstance(each, Class)] if module else []


def _default_config(module: Scope | None) -> Class | None:
    configs = [each for each in _classes(module) if any(k.endswith("Config") for k in kinds_of(each)[1:])]
    configs = [each for each in configs if each.member("default") is not False]
    chosen = configs if len(configs) == 1 else [each for each in configs if each.member("default") is True]
    return next(iter(chosen), None)


def _is_concrete_model(cls: Class) -> bool:
    meta = forced(cls.scope.names.get("Meta"))
    is_abstract = isinstance(meta, Class) and forced(meta.scope.names.get("abstract")) is True
    return not is_abstract and any(each.endswith("Model") for each in kinds_of(cls)[1:])
