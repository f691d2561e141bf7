from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "src/a.php": r"""
        <?php
        namespace Shop\Orders;
        interface Payer { function pay(); }
        trait Audited { function audit() {} }
        class Base { function audit() {} function save() {} }
        class Item { function pay() {} }
        function rate() {}
    """,
    "src/global.php": "<?php class Item { function pay() {} } function rate() {} function dump() {}",
    "src/Order.php": r"""
        <?php
        namespace Shop\Orders;
        class Order extends Base implements Payer {
            use Audited;
            /** @var Item[] */
            public array $items;
            private $spare;
            function __construct(private ?Item $pay) { $this->spare = new \Item(); }
            static function load(): static {}
            function pay() {
                $this->audit(); // -> Audited.audit
                parent::audit(); // -> Base.audit
                $this->pay?->pay(); // -> src/a.php:Item.pay
                $this->spare->pay(); // -> src/global.php:Item.pay
                self::load()->save(); // -> Order.load Base.save
                rate(dump()); // -> src/a.php:rate dump
                \rate(); // -> src/global.php:rate
            }
        }
    """,
}


def test_namespaces_traits_and_types(tmp_path):
    app = r"""
        <?php
        namespace App;
        use Shop\Orders, Library\Item;
        use Shop\Orders\{Order as Bill, function rate as duty};
        function run(Orders\Payer $payer, Item $item, $any) {
            $payer->pay(); // -> Payer.pay
            $item->pay(); // ->
            $bill = new Bill(); // -> Order
            foreach ($bill->items as $each) {
                $each->pay(); // -> src/a.php:Item.pay
            }
            $later = fn() => $bill->pay(); // -> Order.pay
            duty(); // -> src/a.php:rate
            $any->save(); // -> Base.save?
        }
    """
    check_calls(tmp_path, SHOP | {"app/run.php": app})


def test_a_change_reaches_phpunit_and_pest_tests(tmp_path):
    files = SHOP | {
        "OrderTest.php": r"<?php class OrderTest { function testPay(\Shop\Orders\Order $o) { $o->save(); } }",
        "tests/order.php": r"<?php it('saves', fn() => (new Shop\Orders\Base)->save());",
    }
    with graph_of(tmp_path, files) as graph:
        assert names(each for each in graph.callers("save") if each.is_test) == ["OrderTest.testPay", "saves"]
