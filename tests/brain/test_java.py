import pytest

from remit.brain.entries import syntax_errors
from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "src/shop/Order.java": """
        package shop;
        public class Order {
            public void pay() {}
            public static Order load() { return null; }
            public static class Line { public void drop() {} }
        }
    """,
    "src/shop/Refund.java": "package shop; public class Refund { public void pay() {} }",
    "src/other/Order.java": "package other; public class Order { public void pay() {} }",
}


def test_packages_and_imports(tmp_path):
    files = {
        "anywhere/Same.java": """
            package shop;
            class Same { void f(Order o) {
                o.pay();  // -> src/shop/Order.java:Order.pay
                new other.Order().pay();  // -> src/other/Order.java:Order src/other/Order.java:Order.pay
            } }
        """,
        "src/app/Named.java": """
            package app;
            import other.*;
            import shop.Order;
            import shop.Order.Line;
            import static shop.Order.load;
            class Named { void f(Order o, Line line, java.util.Date date) {
                o.pay();  // -> src/shop/Order.java:Order.pay
                line.drop();  // -> Order.Line.drop
                load().pay();  // -> Order.load src/shop/Order.java:Order.pay
                date.pay();  // ->
            } }
        """,
        "src/app/Wild.java": """
            package app;
            import shop.*;
            import static shop.Order.*;
            class Wild { void f(Refund r) {
                r.pay();  // -> Refund.pay
                Order load = load();  // -> Order.load
                load = load();  // -> Order.load
            } }
        """,
    }
    check_calls(tmp_path, SHOP | files)


def test_receivers_get_their_declared_types(tmp_path):
    code = """
        package shop;
        record Pair(Refund left) {}
        interface Job { void run(); }
        class Till<T extends Refund> extends Order {
            Refund kept;
            java.util.List<Refund> all;
            void f(Object any, T bound, Pair pair, Refund[] many) {
                { Order kept = null; }
                kept.pay();  // -> Refund.pay
                Order kept = null;
                this.kept.pay();  // -> Refund.pay
                super.pay();  // -> Order.pay
                bound.pay();  // -> Refund.pay
                many[0].pay();  // -> Refund.pay
                ((Refund) any).pay();  // -> Refund.pay
                if (any instanceof Refund r) r.pay();  // -> Refund.pay
                for (var each : all) each.pay();  // -> Refund.pay
                all.get(0).pay();  // -> Refund.pay
                all.stream().forEach(x -> x.pay());  // -> Refund.pay
                pair.left().pay();  // -> Pair.left Refund.pay
                new Job() { public void run() { pay(); } };  // -> Job Order.pay
                any.thing().drop();  // -> Order.Line.drop?
            }
        }
    """
    check_calls(tmp_path, SHOP | {"src/shop/Till.java": code})


def test_overloads_are_told_apart_by_their_arguments(tmp_path):
    code = """
        class Base { void put(Base b) {} }
        class Out extends Base {
            void put(int n) {}
            void put(long n) {}
            void put(String s) {}
            void put(Object o) {} void put(Long boxed) {}
            void put(int a, int... more) {}
            void f(short small, java.io.File file) {
                put(small);
                put(1L);
                put("a" + 1);
                put(file);
                put(1, 2, 3);
                put(this);
                put(file.unknown());
            }
        }
    """
    with graph_of(tmp_path, {"Out.java": code}) as graph:
        found = {}
        for reference in graph.edges.view.facts("Out.java").references:
            if reference[0].startswith("put"):
                targets, is_guess = graph.edges.targets("Out.java", reference)
                found[reference[3]] = is_guess or [graph.edges.resolver.definition(x).line for x in targets]
    assert found == {9: [3], 10: [4], 11: [5], 12: [6], 13: [7], 14: [1], 15: True}


def test_an_edit_changes_only_its_own_overload(tmp_path):
    code = "class A {\n void f() { %s }\n void f(int x) {}\n void a() { f(); }\n void b() { f(1); }\n}"
    with graph_of(tmp_path, {"A.java": code % "return;"}) as graph:
        assert names(graph.impact_since({"A.java": (code % "").encode()}).reached) == ["A.a"]


def test_a_long_chain_is_followed_to_its_end(tmp_path):
    chain = ".on()\n" * 500
    check_calls(
        tmp_path, {"A.java": f"class A {{ A on() {{}} void end() {{\n on(){chain}.end();  // -> A.end\n}} }}"}
    )


def test_inheritance_and_constructors(tmp_path):
    code = """
        interface Pays { void pay(); }
        class Card implements Pays { Card() {} public void pay() {} }
        class Use { void a(Pays p) { p.pay(); } void b() { new Card(); } }
    """
    with graph_of(tmp_path, {"A.java": code}) as graph:
        assert names(graph.callers("Pays")) == ["Card", "Use.a"]
        assert names(graph.callers("Card.pay")) == ["Use.a?"]
        assert names(graph.callers("Card.constructor")) == ["Use.b"]


def test_a_member_that_is_too_deep_takes_no_other_with_it(tmp_path):
    deep = "(\n" * 3000 + "1" + ")\n" * 3000
    with graph_of(
        tmp_path, {"A.java": f"class A {{ int x = {deep}; void f() {{}} void g() {{ f(); }} }}"}
    ) as graph:
        assert names(graph.callers("f")) == ["A.g"]


@pytest.mark.parametrize(
    "code, errors",
    [
        ("import module java.base;\nclass A { A() { int x = '}'; super(); } }", []),
        ("class A {\n void f() {\n  g(1;\n }\n}", [(3, "( is closed by } on line 4")]),
        ("class A {\n void f() {\n  int x = 1\n  g();\n }\n}", [(3, "missing ;")]),
        ('class A {\n String s = "open;\n}', [(2, "unclosed string")]),
        ("class A {\n /* open\n}", [(2, "unclosed comment")]),
    ],
)
def test_only_sure_syntax_errors_are_reported(code, errors):
    assert syntax_errors("A.java", code.encode()) == errors
