import json

from remit.brain.entries import read_entry, syntax_errors
from tests.brain.projects import check_calls, graph_of, names

SHOP = """
    export class Order { pay() {} }
    export class Refund { pay() {} }
"""


def test_es_modules(tmp_path):
    files = {
        "lib/a.js": "export default function main() {}\nexport const one = () => 1\nfunction hidden() {}",
        "lib/b.js": "function two() {}\nexport { two as second }\nexport default { two, three() {} }",
        "lib/index.js": """
            export * from './a.js'
            export { default as start } from './a'
            export * as b from './b'
        """,
        "use.js": """
            import run, { hidden } from './lib/a'
            import tools from './lib/b'
            import { one as uno, start, b } from './lib'
            import { one } from 'library'
            run()  // -> main
            start()  // -> main
            uno()  // -> one
            b.second()  // -> two
            tools.two()  // -> two
            tools.three()  // -> default.three
            one(hidden())  // ->
            const lazy = await import('./lib/a.js')
            lazy.one()  // -> one
        """,
    }
    check_calls(tmp_path, files)


def test_commonjs_and_prototypes(tmp_path):
    files = {
        "router.js": """
            module.exports = Router
            function Router() {}
            Router.prototype.use = function () {
              this.handle()  // -> Router.handle
            }
            Router.prototype.handle = function () {}
        """,
        "util.js": "exports.trim = function () {}\nmodule.exports.pad = () => {}",
        "index.js": "module.exports = require('./router')",
        "app.js": """
            const Routes = require('./')
            const { trim: cut } = require('./util')
            var app = module.exports = {}
            app.init = function () {
              new Routes().use()  // -> Router Router.use
              cut.call(null)  // -> trim
              require('./util').pad()  // -> pad
            }
            app.listen = function () { this.init() }  // -> init
        """,
    }
    check_calls(tmp_path, files)


def test_scopes_and_classes(tmp_path):
    source = """
        import { Order } from './shop'
        function work() {}
        class Base { constructor() {} save() {} }
        class Till extends Base {
          #open = () => {}
          constructor() {
            super()  // -> Base.constructor
            this.order = new Order()
          }
          work(items) {
            work()  // -> work
            { const work = items; work() }  // ->
            items.each(() => this.save())  // -> Base.save
            this.#open()  // -> Till.#open
            this.order?.pay()  // -> Order.pay
            items.pay()  // -> Order.pay? Refund.pay?
            hoisted()  // -> Till.work.hoisted
            function hoisted() {}
          }
        }
    """
    check_calls(tmp_path, {"shop.js": SHOP, "till.js": source})


def test_types_tell_the_receiver(tmp_path):
    source = """
        import { Order, type Refund } from './shop.js'
        interface Store { find(id: string): Promise<Order | undefined>; all: Refund[] }
        type Handler = (refund: Refund) => void
        function on(event: string): void
        function on(event: string, handler: Handler): void
        function on(event: string, handler?: Handler) {}
        interface Route { (handler: Handler): void; (path: string, ...handlers: Handler[]): void }
        declare const route: Route
        route('/', (each) => each.pay())  // -> route Refund.pay
        namespace Tax { export function rate() {} }
        class Till<T extends Order> {
          constructor(private store: Store, readonly byId: Map<string, T>) {}
          async close({ last }: { last: Refund }, thing: unknown) {
            const order = await this.store.find('1')  // -> Store.find
            order!.pay()  // -> Order.pay
            this.store.all.forEach((each) => each.pay())  // -> Refund.pay
            this.byId.get('1')?.pay()  // -> Order.pay
            last.pay();  // -> Refund.pay
            (thing as Order).pay()  // -> Order.pay
            on('refund', (each) => each.pay())  // -> on Refund.pay
            Tax.rate()  // -> Tax.rate
          }
        }
    """
    check_calls(tmp_path, {"shop.ts": SHOP, "till.ts": source})
    with graph_of(tmp_path) as graph:
        assert len(graph.find("on")) == 1


def test_paths_workspaces_and_components(tmp_path):
    exports = {".": {"import": "./dist/index.js"}, "./forms/*": "./dist/forms/*.js"}
    files = {
        "base.json": '\ufeff{ // shared\n "compilerOptions": {"paths": {"@/*": ["./web/src/*"],},}}',
        "web/tsconfig.json": '{"extends": "../base"}',
        "web/package.json": json.dumps({"imports": {"#log": "./src/log.ts"}}),
        "web/src/log.ts": "export function log() {}",
        "ui/package.json": json.dumps({"name": "@shop/ui", "exports": exports}),
        "ui/src/index.tsx": "export const Button = () => <b />",
        "ui/src/forms/field.tsx": "export default function Field() {}",
        "web/src/page.tsx": """
            import { log } from '@/log'
            import { log as same } from '#log'
            import { Button } from '@shop/ui'
            import Input from '@shop/ui/forms/field'
            same()  // -> log
            const a = <div><Button onClick={() => log()} /></div>  // -> Button log
            const b = <Input>text</Input>  // -> Field
        """,
    }
    check_calls(tmp_path, files)


def test_a_test_is_known_by_its_title(tmp_path):
    files = {
        "sum.ts": "export function sum() {}",
        "sum.test.ts": "import {sum} from './sum'\ndescribe('sum', () => {\n it('adds up', () => sum())\n})",
    }
    with graph_of(tmp_path, files) as graph:
        assert names(graph.callers("sum.ts:sum")) == ["sum.adds up"]


def test_syntax_errors():
    assert [line for line, _ in syntax_errors("a.ts", b"let a = 1\nfunction f( {\n")] == [2]
    assert syntax_errors("a.ts", b"interface Get {\n <A>(a: A): A[]\n\n // or\n <B>(b: B): B\n}") == []
    assert syntax_errors("a.tsx", b"const a = <b>{1 as number}</b>") == []
    assert not read_entry("tsconfig.json", b'{/* a\n b */ "extends": "//",}').facts.has_errors
    assert read_entry("package.json", b'{"a" 1}').facts.has_errors


def test_a_package_means_what_node_would_load(tmp_path):
    exports = {".": {"browser": "./stub.js", "require": "./named.js"}}
    files = {
        "package.json": json.dumps(
            {"name": "shop", "main": "main.js", "types": "a.d.ts", "exports": exports}
        ),
        "a.d.ts": "export function declared(): void",
        **{f"{name}.js": f"module.exports = function {name}() {{}}" for name in ("stub", "named", "main")},
        "test/a.js": """
            const byPath = require('..'), byName = require('shop')
            byPath()  // -> main
            byName()  // -> named
            byPath.declared()  // -> declared
        """,
    }
    check_calls(tmp_path, files)


def test_commonjs_exports_are_definitions(tmp_path):
    files = {
        "make.js": "module.exports = function () {}",
        "api.js": """
            const api = exports
            const debug = require('debug')('api')
            api.open = function () { debug() }  // -> debug
            exports.create = require('./make')
            exports.close = () => api.open()  // -> open
            exports.close()  // -> close
        """,
        "app.js": """
            const api = require('./api')
            api.open()  // -> open
            api.create()  // -> create exports
        """,
    }
    check_calls(tmp_path, files)
