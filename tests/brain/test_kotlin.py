import pytest

from remit.brain.entries import syntax_errors
from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "shop/Orders.kt": """
        package shop
        open class Order(val refund: Refund) {
            fun pay() {}
            companion object {
                fun load(): Order = TODO()
            }
        }
        class Refund { fun pay() {} }
        object Till { fun open() = Refund() }
        class Checkout { operator fun invoke(): Order = TODO() }
        fun tax() = 1
        fun Order.describe() = pay()  // -> Order.pay
        fun edit(block: Order.() -> Unit) {}
        fun each(count: Int, block: (Refund) -> Unit) {}
        private fun hidden() {}
    """,
    "shop/More.kt": "package shop\nfun Refund.describe() {}\nfun String.shout() = this\n",
}


def test_imports_companions_and_injection(tmp_path):
    code = """
        package app
        import shop.Order as Purchase
        import shop.*
        import shop.Till.open
        class Model @Inject constructor(private val order: Purchase, checkout: Checkout) {
            val first = checkout()  // -> Checkout.invoke
            val late by lazy { Refund() }
            val injected by inject<Refund>()
            fun f() {
                order.refund.pay()  // -> Refund.pay
                first.pay()  // -> Order.pay
                late.pay()  // -> Refund.pay
                injected.pay()  // -> Refund.pay
                Purchase.load().pay()  // -> Order.Companion.load Order.pay
                open().pay()  // -> Till.open Refund.pay
                val tax = tax()  // -> tax
                hidden()  // ->
                if (!order.refund.pay()) return  // -> Refund.pay
            }
        }
    """
    check_calls(tmp_path, SHOP | {"app/Model.kt": code})


def test_extensions_and_lambdas(tmp_path):
    code = """
        package app
        import shop.*
        fun f(order: Order?, all: List<Refund>, any: Any, other: java.io.File) {
            order?.describe()  // -> shop/Orders.kt:describe
            all.first().describe()  // -> shop/More.kt:describe
            "a".shout()  // -> shout
            other.describe()  // ->
            all.filter { true }.forEach { it.pay() }  // -> Refund.pay
            all.map { Order(it) }[0].pay()  // -> Order Order.pay
            order?.let { it.pay() }  // -> Order.pay
            order!!.apply { pay() }.refund.pay()  // -> Order.pay Refund.pay
            with(all[0]) { pay() }  // -> Refund.pay
            edit { pay() }  // -> edit Order.pay
            each(1) { one -> one.pay() }  // -> each Refund.pay
            if (any is Refund) any.pay()  // -> Refund.pay
            when (any) {
                is Order -> any.pay()  // -> Order.pay
            }
            other.thing().pay()  // -> Order.pay? Refund.pay?
        }
    """
    check_calls(tmp_path, SHOP | {"app/Use.kt": code})


def test_kotlin_and_java_call_each_other(tmp_path):
    files = {
        "shop/Old.java": """
            package shop;
            public class Old {
                private Refund last;
                public Refund getLast() { return last; }
                void f(Order order) {
                    OrdersKt.tax();  // -> tax
                    Money.round();  // -> round
                    OrdersKt.describe(order);  // -> describe
                    Order.Companion.load();  // -> Order.Companion.load
                    Till.INSTANCE.open();  // -> Till.open
                    order.getRefund().pay();  // -> Order.refund Refund.pay
                }
            }
        """,
        "shop/Named.kt": """
            @file:JvmName("Money")
            package shop
            fun round() {}
            fun g() = Old().last.pay()  // -> Old Refund.pay
        """,
    }
    check_calls(tmp_path, SHOP | files)
    with graph_of(tmp_path) as graph:
        assert names(graph.callers("getLast", uses=True)) == ["g"]


def test_named_arguments_pick_an_overload(tmp_path):
    code = """
        @Composable
        fun Screen(model: Model = make()) {
            Screen(title = "a") { }
        }
        @Composable
        fun Screen(title: String, extra: Int = 0, content: () -> Unit) {}
        fun Screen(title: String, icon: Icon, content: () -> Unit = {}) {}
    """
    with graph_of(tmp_path, {"A.kt": code}) as graph:
        assert [(each.line, each.kind, each.guess) for each in graph.callees("Screen")] == [
            (6, "composable", False)
        ]


def test_a_call_that_no_longer_fits_is_still_found(tmp_path):
    with graph_of(tmp_path, {"A.kt": "fun tax(rate: Int) = 1\nfun total() = tax()\n"}) as graph:
        assert names(graph.callers("tax")) == ["total?"]


VALID = (
    "class A\nfun g() {}\nclass B {\n  fun f() {\n    open().close()\n    g()\n  }\n}\n",
    "class A { fun f() = g() }\nclass B { val x = 2 }\nfun g() {}\n",
    'fun g() {}\n@Foo\n@Bar("x")\nclass A\n@Test\nannotation class B\nfun f() = g()',
    "class A\nclass B\nfun g() {}\ncontext(a: A)\nfun f() = g()\n",
    'class A\nclass B\nfun g() {}\nfun f() {\n  val s = $$"""${ {"""\n  g()\n}\n',
    "class A\nclass B\nfun g() {}\nfun f(x: Any) = when (x) {\n  is A if x != 1 -> g()\n  else -> 1\n}\n",
)


@pytest.mark.parametrize("code", VALID)
def test_valid_code_that_the_grammar_misreads(tmp_path, code):
    assert syntax_errors("A.kt", code.encode()) == []
    with graph_of(tmp_path, {"A.kt": code}) as graph:
        assert [each.name for each in graph.of_kind("class")] == ["A", "B"]
        assert [each.name for each in graph.callers("g")] == ["f"]


def test_a_broken_file_gives_what_can_be_read(tmp_path):
    code = 'fun g(x: String) {}\nfun `it\'s`() { g("${"}"}") }\n/* /* */ ( */\nfun f() {\n  g(\n'
    assert syntax_errors("A.kt", code.encode()) == [(5, "unclosed (")]
    with graph_of(tmp_path, {"A.kt": code}) as graph:
        assert "it's" in names(graph.callers("g"))
