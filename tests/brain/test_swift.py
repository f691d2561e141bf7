from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "Package.swift": """
        let package = Package(targets: [
            .target(name: "Shop"), .target(name: "Other", path: "lib"),
            .testTarget(name: "ShopTests", dependencies: ["Shop"])])
    """,
    "Sources/Shop/Order.swift": """
        protocol Payer { func pay() }
        extension Payer { func twice() { pay() } }
        class Base { init(id: Int) {}; func save() {} }
        class Order: Base {
            var items: [Item] = []
            struct Item { func pay() {} }
            func send(to name: String, copies: Int = 1) {}
            func each(_ body: (Item) -> Void) {}
            static func load() -> Order? { nil }
        }
        private func hidden() {}
    """,
    "Sources/Shop/Deep/Pay.swift": """
        extension Order: Payer {
            func pay() {
                send(to: "a") // -> Sources/Shop/Order.swift:Order.send
                self.send(by: 1) // -> Sources/Shop/Deep/Pay.swift:Order.send
                super.save() // -> Base.save
                hidden() // ->
            }
            func send(by day: Int) {}
            func add(_ count: Int) {}
            func add(_ name: String) {}
        }
        extension Order.Item { func drop() {} }
        extension String { func shout() {} }
    """,
    "lib/Order.swift": "class Order { static func load() {} }",
}


def test_modules_extensions_and_labels(tmp_path):
    tests = """
        @testable import Shop
        func run<P: Payer>(payer: P) {
            guard let order = try? Order.load() else { return } // -> Sources/Shop/Order.swift:Order.load
            order.twice() // -> Payer.twice
            payer.pay() // -> Payer.pay
            for order in order.items {
                order.drop() // -> Order.Item.drop
            }
            let sum = 1 + order.pay() // -> Order.pay
            order.each { $0.pay() } // -> Order.each Order.Item.pay
            order.items.forEach { item in item.pay() } // -> Order.Item.pay
            order.add(sum) // -> Order.add?
            "a".shout() // -> String.shout?
            let base: Base = .init(id: 1) // -> Base
        }
    """
    check_calls(tmp_path, SHOP | {"Tests/ShopTests/Run.swift": tests})


def test_an_app_without_a_package_is_one_module(tmp_path):
    files = {
        "App/Models/Cart.swift": "struct Cart {\ninit() {}\n}",
        "AppTests/CartCase.swift": "class CartCase: XCTestCase { func testEmpty() { _ = Cart() } }",
        "App/Check.swift": "@Test func empty() { #expect(Cart().isEmpty) }",
    }
    with graph_of(tmp_path, files) as graph:
        reached = graph.impact({"App/Models/Cart.swift": [(2, 2)]}).reached
        assert names(each for each in reached if each.is_test) == ["empty", "CartCase.testEmpty"]
