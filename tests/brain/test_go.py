from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "go.mod": 'module "example.com/shop/v2" // the shop\n',
    "orders/order.go": """
        package orders
        type Base struct{}
        func (Base) ID() int { return 1 }
        type Order struct { *Base; Items []Item; Item *Item }
        type Item struct{}
        type Batch []*Order
        type Payer interface { Pay() }
        type Auditor interface { Pay(); Audit() }
        func Load() (*Order, Item, error) { return nil, Item{}, nil }
        type State int
        const ( Open State = iota; Paid )
        func (State) ID() {}
        func Map[T any](x T) {}
    """,
    "orders/pay.go": "package orders\nfunc (o *Order) Pay() {}\nfunc (Item) Pay() {}",
    "other/order.go": "package other\ntype Order struct{}\nfunc (Order) Pay() {}\nfunc Load() {}",
}


def test_packages_receivers_and_embedding(tmp_path):
    main = """
        package main
        import (
            "fmt"
            "example.com/shop/v2/orders"
            o "example.com/shop/v2/other"
            lib "example.com/library/orders"
        )
        func main(batch orders.Batch, anything any) {
            order, item, _ := orders.Load() // -> orders/order.go:Load
            order.Pay() // -> orders/pay.go:Order.Pay
            item.Pay() // -> Item.Pay
            order.Item.Pay() // -> Item.Pay
            order.ID() // -> Base.ID
            batch[0].Pay() // -> orders/pay.go:Order.Pay
            o.Load() // -> other/order.go:Load
            lib.Load(fmt.Sprint()) // ->
            orders.Map[int](1) // -> Map
            for _, order := range order.Items {
                order.Pay() // -> Item.Pay
            }
            order.Pay() // -> orders/pay.go:Order.Pay
            switch x := anything.(type) {
            case *o.Order:
                x.Pay() // -> other/order.go:Order.Pay
            }
            helper() // -> helper
            helper := func() {}
            helper() // ->
            orders.Paid.ID() // -> State.ID
            lib.Things[0].ID() // -> Base.ID? State.ID?
        }
    """
    check_calls(tmp_path, SHOP | {"main.go": main, "help.go": "package main\nfunc helper() {}"})


def test_nested_modules_test_packages_and_builds(tmp_path):
    files = {
        "go.mod": "module a.com/x",
        "x.go": "package x\nfunc Run() {\nopen() // -> unix.go:open? windows.go:open?\n}",
        "unix.go": "package x\nfunc open() {}",
        "windows.go": "package x\nfunc open() {}",
        "gen.go": "package main\nfunc Run() {}",
        "tools/go.mod": "module b.com/go-tools",
        "tools/t.go": "package tools\nfunc Tool() {}",
        "x_test.go": """
            package x_test
            import ( . "a.com/x"; "b.com/go-tools" )
            func TestRun() {
                Run() // -> x.go:Run
                tools.Tool() // -> Tool
            }
        """,
    }
    check_calls(tmp_path, files)


def test_a_call_through_an_interface_reaches_each_type_that_has_its_methods(tmp_path):
    files = SHOP | {
        "orders/use_test.go": """
            package orders
            func TestPayer(p Payer) { p.Pay() }
            func TestAuditor(a Auditor) { a.Pay() }
        """
    }
    with graph_of(tmp_path, files) as graph:
        reached = graph.impact({"orders/pay.go": [(3, 3)]}).reached
        assert [(*names([each]), each.is_test) for each in reached] == [("TestPayer?", True)]
        assert names(each for each in graph.callers("Base") if each.relation == "inherits") == ["Order"]
