"""Source code: Python and TypeScript modules that call each other, a Flask app, and a test suite."""

from random import Random

from bench.inputs.words import sentence, word, words

WELL_KNOWN, ITS_CALLERS = "settle_balance", 40
PYTHON = {
    "import": "from {package}.{module} import {module}_0\n",
    "function": '\n\ndef {name}(rows, limit={n}):\n    """{doc}"""\n'
    "    kept = [row for row in rows if row.{field}]\n"
    "    if len(kept) > limit:\n        return {first}(kept[:limit])\n    return {second}(sorted(kept))\n",
    "class": "\n\nclass {title}:\n    def __init__(self, rows):\n        self.rows = {first}(rows)\n\n"
    "    def get(self, key):\n        return self.{field}().get(key)\n\n"
    "    def {field}(self):\n        return dict({second}(self.rows))\n",
}
TYPESCRIPT = {
    "import": 'import {{ {module}_0 }} from "../{package}/{module}";\n',
    "function": "\n/** {doc} */\nexport function {name}(rows: any[], limit = {n}): any[] {{\n"
    "  const kept = rows.filter((row) => row.{field});\n"
    "  return kept.length > limit ? {first}(kept.slice(0, limit)) : {second}(kept);\n}}\n",
    "class": "\nexport class {title} {{\n  constructor(private rows: any[]) {{}}\n"
    "  get(key: number) {{ return this.{field}()[key]; }}\n"
    "  {field}() {{ return {first}({second}(this.rows)); }}\n}}\n",
}
TEST = """
    def test_{name}(self):
        rows = [{{"{name}": n}} for n in range({count})]
        with tempfile.TemporaryFile("w+") as file:
            file.write(json.dumps(rows))
            file.seek(0)
            self.assertEqual(json.load(file), rows)
"""


def project(rng: Random, count: int) -> dict[str, str]:
    """Two thirds are Python. A few modules are imported by many, and a few are long."""
    files = {"core/money.py": f"def {WELL_KNOWN}(rows):\n    return sum(rows)\n"}
    for forms, place, share in ((PYTHON, "{}/{}.py", 2 / 3), (TYPESCRIPT, "web/{}/{}.ts", 1 / 3)):
        packages = words(rng, count // 40 + 1)
        modules = [(rng.choice(packages), name) for name in words(rng, int(count * share))]
        for number, (package, name) in enumerate(modules):
            imported = sorted(
                {modules[int(number * rng.random() ** 3)] for _ in range(5)} - {(package, name)}
            )
            text = "".join(forms["import"].format(package=each[0], module=each[1]) for each in imported)
            callable_ = [f"{name}_0", *(f"{each[1]}_0" for each in imported)]
            for n in range(min(200, int(3 * rng.paretovariate(1.5)))):
                slots = {"name": f"{name}_{n}", "title": word(rng).title(), "field": word(rng), "n": n}
                slots |= {
                    "first": rng.choice(callable_),
                    "second": rng.choice(callable_),
                    "doc": sentence(rng),
                }
                text += forms["class" if n % 3 == 2 else "function"].format(**slots)
                callable_ += [f"{name}_{n}"] * (n % 3 != 2)
            files[place.format(package, name)] = text
    for path in rng.sample([path for path in files if path.endswith(".py")][1:], ITS_CALLERS):
        caller = f"\n\ndef close_{word(rng)}(rows):\n    return {WELL_KNOWN}(rows)\n"
        files[path] = f"from core.money import {WELL_KNOWN}\n{files[path]}{caller}"
    return files


def flask_app(rng: Random, routes: int) -> dict[str, str]:
    """Ten routes in each blueprint."""
    files, names = {"requirements.txt": "flask\n", "portal/__init__.py": ""}, words(rng, routes // 10)
    for name in names:
        text = f'from flask import Blueprint, request\n\nviews = Blueprint("{name}", __name__)\n'
        for each in words(rng, 10):
            text += (
                f'\n\n@views.route("/{each}/<int:id>", methods=["{rng.choice(["GET", "POST", "PUT"])}"])\n'
            )
            text += (
                f'def {each}(id):\n    """{sentence(rng)}"""\n    return request.args.get("{word(rng)}")\n'
            )
        files[f"portal/{name}.py"] = text
    main = "from flask import Flask\n\n" + "".join(f"from .{name} import views as {name}\n" for name in names)
    main += "\napp = Flask(__name__)\n"
    main += "".join(f'app.register_blueprint({name}, url_prefix="/{name}")\n' for name in names)
    return files | {"portal/app.py": main}


def unit_tests(rng: Random, tests: int) -> dict[str, str]:
    """Ten in each module."""
    files = {".gitignore": "__pycache__/\n", "tests/__init__.py": ""}
    for module in words(rng, tests // 10):
        text = "import json\nimport tempfile\nimport unittest\n\n\nclass Saving(unittest.TestCase):\n"
        for name in words(rng, 10):
            text += TEST.format(name=name, count=rng.randint(100, 1000))
        files[f"tests/test_{module}.py"] = text
    return files
