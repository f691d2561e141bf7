from remit.brain.entries import syntax_errors
from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "shop/pubspec.yaml": "name: shop\n",
    "shop/lib/shop.dart": "export 'src/orders.dart' hide tax;\nexport 'src/tax.dart' show tax;",
    "shop/lib/src/tax.dart": "int tax() => 1;\nvoid unseen() {}",
    "shop/lib/src/orders.dart": """
        import 'tax.dart' as t;
        part 'refund.dart';
        int tax() => t.tax();  // -> shop/lib/src/tax.dart:tax
        void _log() => _inPart();  // -> _inPart
        class Order {
          Order(this.refund);
          factory Order.empty() => Order(Refund());  // -> Order Refund
          final Refund refund;
          Refund get same => refund;
          void pay() {}
        }
        Future<List<Order>> load() async => [];
        extension on Order { void describe() => pay(); }  // -> Order.pay
        extension Loud on String { String shout() => this; }
    """,
    "shop/lib/src/refund.dart": """
        part of 'orders.dart';
        class Refund { void pay() => _log(); }  // -> _log
        void _inPart() {}
    """,
}


def test_libraries_and_receivers(tmp_path):
    code = """
        import 'package:flutter/widgets.dart';
        import 'package:shop/shop.dart';
        final Refund kept = make();
        void main(BuildContext context, Object any, dynamic unknown) async {
          tax();  // -> shop/lib/src/tax.dart:tax
          unseen();  // ->
          _log();  // ->
          kept.pay();  // -> Refund.pay
          Order.empty().same.pay();  // -> Order.empty Refund.pay
          const Refund().pay();  // -> Refund Refund.pay
          final orders = await load();  // -> load
          for (final order in orders) order.refund.pay();  // -> Refund.pay
          orders.first..pay()..describe();  // -> Order.pay describe
          orders.forEach((each) => each.pay());  // -> Order.pay
          context.read<Refund>().pay();  // -> Refund.pay
          if (any is Order) any.pay();  // -> Order.pay
          '${tax()}'.shout();  // -> tax Loud.shout
          unknown.pay();  // -> Order.pay? Refund.pay?
        }
    """
    check_calls(tmp_path, SHOP | {"app/lib/main.dart": code})


def test_mixins_come_before_the_superclass(tmp_path):
    code = """
        class Base { Base.named(); void a() {} void b() {} void c() {} }
        mixin First on Base { void a() {} void b() => c(); }  // -> Base.c
        mixin Second { void a() {} }
        class All extends Base with First, Second implements Comparable<All> {
          All() : super.named();  // -> Base.named
          void f() { a(); b(); this.c(); }  // -> Second.a First.b Base.c
        }
    """
    check_calls(tmp_path, {"a.dart": code})


APP = {
    "pubspec.yaml": """
        name: app  # the app
        dependencies:
          go_router: ^14.0.0
          shop:
            path: shop
        flutter:
          assets:
          - images/
    """,
    "lib/main.dart": """
        class Home extends StatefulWidget { void reload() {} }
        class _HomeState extends State<Home> {
          Widget build(BuildContext context) {
            widget.reload();
            return Button(key: const Key('open'), onTap: () => context.go('/orders/$id'));
          }
        }
        final router = GoRouter(routes: [
          GoRoute(path: '/orders', routes: [
            GoRoute(path: ':id', name: 'order', builder: (c, s) => Home()),
          ]),
        ]);
        final app = MaterialApp(routes: {'/about': (c) => Home()});
        void about(c) => Navigator.pushNamed(c, '/about');
    """,
    "test/home_test.dart": "void main() { find.byKey(const Key('open')); }",
}


def test_flutter_facts(tmp_path):
    with graph_of(tmp_path, SHOP | APP) as graph:
        listed = {
            kind: [x.name for x in graph.of_kind(kind)] for kind in ("widget", "route", "test_tag", "asset")
        }
        assert listed == {
            "widget": ["Home"],
            "route": ["/orders", "/orders/{}", "order", "/about"],
            "test_tag": ["open"],
            "asset": ["images/"],
        }
        assert (
            names(graph.callers("reload")) == names(graph.callers("/orders/{}"))[:1] == ["_HomeState.build"]
        )
        assert names(graph.callers("/about")) == ["about"]
        assert [each.path for each in graph.callers("open")] == ["test/home_test.dart"]
        assert [each.signature for each in graph.find("go_router")] == [" ^14.0.0"]
        assert graph.mermaid() == 'flowchart LR\n  m0["app"]\n  m1["shop"]\n  m0 --> m1\n'


def test_only_sure_syntax_errors_are_reported():
    assert syntax_errors("a.dart", rb"var a = r'\', b = '${c['}']}'; future syntax here {}") == []
    assert syntax_errors("a.dart", b"void f() {\n  g([1);\n}") == [(2, "[ is closed by ) on line 2")]
