from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "Shop/Shop.csproj": "<Project/>",
    "Shop/Order.cs": """
        namespace Shop.Orders;
        public interface IPayer { void Pay(); }
        public class Base { public Base(int id) {} public virtual void Save() {} }
        public class Item { public void Pay() {} }
        public class Item<T> { public void Drop() {} }
        public partial class Order : Base {
            public Item Item { get; } = new(); // -> Item
            public List<Item> Items;
            Order() : base(1) {} // -> Base.constructor
            public static async Task<Order> Load() => null;
            public void Each(Action<Item> visit) {}
            public override void Save() {
                base.Save(); // -> Base.Save
                Pay(); // -> Order.Pay
                Item?.Pay(); // -> Item.Pay
            }
        }
    """,
    "Shop/Pay.cs": """
        namespace Shop { namespace Orders {
            public partial class Order : IPayer { public void Pay() {} }
            public static class Extensions {
                public static void Twice(this IPayer payer) {}
                public static void Shout(this string text) {}
            }
        } }
    """,
    "Shop/Tax.cs": "namespace Shop.Taxes { public class Tax { public static void Rate() {} } }",
    "Shop/Other.cs": "namespace Other { class Order { public static void Load() {} } }",
}


def test_namespaces_partial_types_and_extensions(tmp_path):
    files = {
        "App/App.csproj": '<Project><Using Include="Shop.Taxes"/><!--<Using Include="Other"/>--></Project>',
        "App/Deep/Usings.cs": "global using Shop.Orders;",
        "App/Run.cs": """
            using static Shop.Taxes.Tax;
            using Old = Other.Order;
            class Run { async void Go<T>(T payer, object any, Item<int> typed) where T : IPayer {
                var order = await Order.Load(); // -> Shop/Order.cs:Order.Load
                Old.Load(); // -> Shop/Other.cs:Order.Load
                order.Twice(); // -> IPayer.Twice
                payer.Pay(); // -> IPayer.Pay
                typed.Drop(); // -> Item.Drop
                order.Each(each => each.Pay()); // -> Order.Each Item.Pay
                foreach (var item in order.Items.Where(x => true)) item.Pay(); // -> Item.Pay
                if (any is Order found) found.Pay(); // -> Order.Pay
                Rate(); // -> Tax.Rate
                Tax.Rate(); // -> Tax.Rate
                "a".Shout(); // -> Extensions.Shout?
            } }
        """,
    }
    check_calls(tmp_path, SHOP | files)


def test_an_overload_is_resolved_only_if_the_arguments_decide(tmp_path):
    source = """
        class Log {
            void Write(string text) {}
            void Write(int count) {}
            void Write<T>(string text, T value) {}
            void Write(string text, params object[] values) {}
            void Text() => Write("a");
            void Count(int n) => Write(n);
            void One() => Write("a", 1);
            void Many() => Write("a", 1, 2);
            void Either() => Write("a", Library.Read());
        }
    """
    with graph_of(tmp_path, {"Log.cs": source}) as graph:
        reached = [names(graph.impact({"Log.cs": [(n, n)]}).reached) for n in range(2, 6)]
    assert reached == [["Log.Text"], ["Log.Count"], ["Log.One", "Log.Either?"], ["Log.Many", "Log.Either?"]]


def test_the_projects_types_decide_among_overloads(tmp_path):
    source = """
        class Shop {
            void Add(IPayer payer) {}
            void Add(Tax tax) {}
            void Add(Price price) {}
            void Derived() => Add(new Card());
            void Field() => Add(tax);
            void Converted() => Add(new Coin());
            void Unknown() => Add(Library.Read());
            Tax tax;
        }
        interface IPayer {}
        class Card : IPayer {}
        class Tax {}
        class Price {}
        class Coin : IPayer { public static implicit operator Tax(Coin coin) => null; }
    """
    with graph_of(tmp_path, {"Shop.cs": source}) as graph:
        reached = [set(names(graph.impact({"Shop.cs": [(n, n)]}).reached)) for n in range(2, 5)]
    open_calls = {"Shop.Converted?", "Shop.Unknown?"}
    assert reached == [{"Shop.Derived", *open_calls}, {"Shop.Field", *open_calls}, open_calls]


def test_a_change_reaches_tests_through_an_interface(tmp_path):
    tests = {
        "Shop.Tests/Paying.cs": "class Paying { void Pays(Shop.Orders.IPayer payer) => payer.Pay(); }",
        "Shop/Checks.cs": "class Checks { [Fact] void Pays(Shop.Orders.Order order) => order.Pay(); }",
    }
    with graph_of(tmp_path, SHOP | tests) as graph:
        reached = graph.impact({"Shop/Pay.cs": [(2, 2)]}, depth=1).reached
        assert names(each for each in reached if each.is_test) == ["Checks.Pays", "Paying.Pays?"]
