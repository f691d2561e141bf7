import pytest

from remit.brain.entries import syntax_errors
from tests.brain.projects import check_calls, graph_of, names

SHOP = """
    class Order:
        def pay(self): ...
    class Refund:
        def pay(self): ...
    def load() -> "Order | None": ...
"""


def test_imports_in_every_form(tmp_path):
    files = {
        "src/shop/__init__.py": "from .orders import load as fetch\nfrom .tax import *",
        "src/shop/orders.py": SHOP,
        "src/shop/tax.py": "def rate(): ...",
        "src/shop/plain/deep.py": """
            from .. import tax
            from ..orders import load
            tax.rate(load())  # -> rate load
        """,
        "other/tax.py": "def rate(): ...",
        "other/script.py": "import tax\ntax.rate()  # -> other/tax.py:rate",
        "tools/json.py": "def dumps(): ...",
        "tools/run.py": """
            import json, shop.orders
            import shop.tax as duty
            from shop import fetch as get, rate
            shop.orders.load()  # -> load
            duty.rate()  # -> src/shop/tax.py:rate
            rate()  # -> src/shop/tax.py:rate
            get().pay()  # -> load Order.pay
            json.dumps()  # ->
        """,
    }
    check_calls(tmp_path, files)


def test_scopes(tmp_path):
    source = """
        def work(): ...
        def shadowed(work):
            work()  # ->
        def outer():
            def work(): ...
            def inner():
                work()  # -> outer.work
        class Team:
            def work(self):
                work()  # -> work
                [work() for work in ()]  # ->
                later()  # -> later
        def later(): ...
        len([])  # ->
    """
    check_calls(tmp_path, {"a.py": source})


def test_what_is_known_about_a_receiver(tmp_path):
    source = """
        from contextlib import contextmanager
        from typing import Callable, Optional
        from shop import Order, Refund, load
        import library
        class Till:
            last: Refund
            def __init__(self, first: Optional[Order]):
                self.first = first
            @property
            def best(self):
                return Refund()
            def close(self, all: dict[str, list["Order"]], make: Callable[[], Refund], anything):
                self.first.pay()  # -> Order.pay
                self.last.pay()  # -> Refund.pay
                self.best.pay()  # -> Refund.pay
                make().pay()  # -> Refund.pay
                for key, orders in all.items():
                    orders[0].pay()  # -> Order.pay
                anything.pay()  # -> Order.pay? Refund.pay?
                library.pay()  # ->
                library.find().pay()  # -> Order.pay? Refund.pay?
                "text".pay()  # ->
                thing = load()
                thing.pay()  # -> Order.pay
                thing = Refund()
                f"{thing.pay()}"  # -> Refund.pay
                with opened() as order:
                    order.pay()  # -> Order.pay
                Order.objects.filter(a=1).first().pay()  # -> Order.pay
        @contextmanager
        def opened():
            yield Order()
    """
    check_calls(tmp_path, {"shop.py": SHOP, "till.py": source})


def test_a_shared_base_comes_last(tmp_path):
    source = """
        class Base:
            def save(self): ...
            @classmethod
            def make(cls):
                return cls()  # -> Base
        class Left(Base): ...
        class Right(Base):
            def save(self):
                super().save()  # -> Base.save
        class Both(Left, Right):
            def go(self):
                self.save()  # -> Right.save
                Both.make()  # -> Base.make
    """
    check_calls(tmp_path, {"a.py": source})


def test_a_fixture_types_its_parameter_and_is_reached_by_a_change(tmp_path):
    files = {
        "shop.py": SHOP,
        "tests/conftest.py": "import pytest, shop\n@pytest.fixture\ndef order():\n    yield shop.Order()",
        "tests/test_a.py": "def test_pays(order):\n    order.pay()  # -> Order.pay\ndef test_too(order): ...",
    }
    check_calls(tmp_path, files)
    with graph_of(tmp_path) as graph:
        assert names(graph.impact({"tests/conftest.py": [(4, 4)]}).reached) == ["test_pays", "test_too"]


def test_callers_of_a_constructor_and_of_an_override(tmp_path):
    source = """
        class Base:
            def __init__(self): ...
            def run(self): self.step()
            def step(self): ...
        class Child(Base):
            def step(self): ...
        def make(): return Child()
    """
    with graph_of(tmp_path, {"a.py": source}) as graph:
        assert names(graph.callers("Base.__init__")) == ["make"]
        assert names(graph.callers("Child.step")) == ["Base.run?"]
        assert [(each.name, each.relation) for each in graph.callers("Base")] == [("Child", "inherits")]


@pytest.mark.parametrize("start, newline", [("", "\n"), ("\ufeff", "\r\n")])
def test_a_file_as_people_save_it(tmp_path, start, newline):
    source = start + newline.join(["def größe(a, key='private'): ...", "def 使う():", "\tgröße()", ""])
    with graph_of(tmp_path, {"ü b.py": source.encode()}) as graph:
        assert [str(each) for each in graph.find("größe")] == ["ü b.py:1  function größe(a, key)"]
        assert [(each.name, each.line) for each in graph.callers("größe")] == [("使う", 3)]
    assert syntax_errors("a.py", source.encode()) == []


def test_a_syntax_error_leaves_the_rest_readable(tmp_path):
    source = "def first(): ...\n\ndef broken(:\n    pass\n\ndef last():\n    first()\n"
    with graph_of(tmp_path, {"a.py": source}) as graph:
        assert names(graph.callers("first")) == ["last"]
        assert graph.summary().syntax_errors == 1
    assert [line for line, _ in syntax_errors("a.py", source.encode())] == [3]
    assert syntax_errors("notes.txt", source.encode()) == []


def test_cycles_and_great_depth_end(tmp_path):
    files = {
        "a.py": "from b import *\nclass A(B): ...\nx = y\ndef f(): return f()\nA().m(x.n(), f().o(), gone())",
        "b.py": "from a import *\nclass B(A): ...\ny = x",
        "chain.py": "def v0(): ...\n" + "".join(f"v{n + 1} = v{n}\n" for n in range(500)) + "v500()",
        "deep.py": "x = " + "g(\n" * 3000 + ")" * 3000 + "\ndef after(): ...\nafter()",
    }
    with graph_of(tmp_path, files) as graph:
        assert names(graph.callers("f")) == ["f", "a.py"]
        assert names(graph.callers("after")) == ["deep.py"]
        assert graph.impact({".": None}).is_complete
