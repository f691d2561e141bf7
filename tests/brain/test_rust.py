from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "Cargo.toml": '[workspace.dependencies]\nstore = { package = "shop-core", path = "core" }',
    "core/Cargo.toml": '[package]\nname = "shop-core"',
    "core/src/lib.rs": """
        mod orders;
        #[path = "odd.rs"] pub mod tax;
        pub use orders::{load as fetch, *};
        #[macro_export] macro_rules! audit { () => {} }
    """,
    "core/src/odd.rs": "pub fn rate() {}",
    "core/src/orders.rs": """
        mod pay;
        pub struct Order { pub items: Vec<Item>, pub total: Item }
        pub struct Item;
        pub enum Event { Paid(u8, Order), Lost { item: Item } }
        pub trait Payer { fn pay(&self); fn twice(&self) { self.pay() } }
        pub fn load() -> Result<Box<Order>, ()> { todo!() }
        impl Item { pub fn pay(&self) {} }
        impl Order { pub fn new() -> Self { todo!() } pub fn total(&self) -> u8 { 1 } }
    """,
    "core/src/orders/pay.rs": """
        use super::{Order as Bill, Payer};
        use crate::orders::Order;
        impl Payer for Order {
            fn pay(&self) {
                crate::tax::rate(); // -> rate
                super::super::tax::rate(); // -> rate
                Bill::new(); // -> Order.new
                Self::new(); // -> Order.new
                audit!(); // -> audit
            }
        }
    """,
    "app/Cargo.toml": '[package]\nname = "app"',
}


def test_modules_crates_and_impls(tmp_path):
    main = """
        use store::{fetch, Event, Order, Payer, tax::{self}};
        fn run<P>(payer: P, event: Event, other: &dyn Payer) where P: Payer + Send {
            let order = fetch()?; // -> load
            order.pay(); // -> Order.pay
            order.twice(); // -> Payer.twice
            order.total(); // -> Order.total
            order.total.pay(); // -> Item.pay
            payer.pay(other.twice()); // -> Payer.pay Payer.twice
            tax::rate(); // -> rate
            order.items.iter().for_each(|order| order.pay()); // -> Item.pay
            if let Some(order) = order.items.first() {
                order.pay(); // -> Item.pay
            }
            match event {
                Event::Paid(_, x) => x.pay(), // -> Order.pay
                Event::Lost { item } => item.pay(), // -> Item.pay
            }
            assert_eq!(Order::new().total(), order.items[0].pay()); // -> Order.new Order.total Item.pay
            cases!(|x: Order| { let y = x.total; y.pay() }); // -> Item.pay
            String::new(); // ->
            serde::read().twice(); // -> Payer.twice?
        }
    """
    check_calls(tmp_path, SHOP | {"app/src/main.rs": main})


def test_a_trait_of_a_library_type_is_a_guess(tmp_path):
    source = """
        trait Shout { fn shout(&self) {} }
        impl Shout for String {}
        fn run(text: String) {
            text.shout(); // -> Shout.shout?
        }
    """
    check_calls(tmp_path, {"lib.rs": source})


def test_a_change_reaches_tests_in_the_same_file_and_users_of_what_runs_unnamed(tmp_path):
    source = """
        pub struct Lock;
        impl Drop for Lock {
            fn drop(&mut self) {}
        }
        fn take() -> Lock { Lock }
        #[cfg(test)]
        mod tests {
            use super::*;
            #[tokio::test]
            // slow
            async fn takes() { take(); }
            #[test] fn other() {}
            cases!(take());
        }
    """
    with graph_of(tmp_path, {"src/lib.rs": source}) as graph:
        reached = graph.impact({"src/lib.rs": [(3, 3)]}).reached
        assert names(each for each in reached if each.is_test) == ["tests.takes", "tests"]


def test_modules_that_all_open_each_other(tmp_path):
    modules = [f"m{number}" for number in range(12)]
    opens = "".join(f"pub use crate::{each}::*; " for each in modules)
    files = {f"{each}.rs": f"{opens}pub fn in_{each}() {{}}" for each in modules}
    files["m0.rs"] += "\nuse crate::end::*; fn run() { last() } // -> end.last"
    files["lib.rs"] = "".join(f"mod {each}; " for each in modules) + "pub mod end { pub fn last() {} }"
    check_calls(tmp_path, files)
