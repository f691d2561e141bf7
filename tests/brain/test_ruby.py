from tests.brain.projects import check_calls, graph_of, names

SHOP = {
    "lib/shop.rb": "module Shop\ndef self.log; end\nclass Base\ndef save; end\ndef audit; end\nend\nend",
    "lib/shop/audited.rb": "module Shop\n  module Audited\n    def audit; end\n  end\nend",
    "lib/item.rb": "class Item\n  def pay; end\nend",
    "lib/shop/item.rb": "class Shop::Item\n  def pay; end\nend",
    "lib/shop/order.rb": """
        module Shop
          class Order < Base
            include Audited
            attr_accessor :item
            def initialize
              @item = Item.new # -> Shop.Item
              ::Item.new.pay # -> Item Item.pay
            end
            def self.pay = new.pay # -> Shop.Order lib/shop/order.rb:Shop.Order.pay
            def pay
              audit # -> Shop.Audited.audit
              item.pay # -> Shop.Order.item Shop.Item.pay
              refund # -> Shop.Order.refund
              refund = 1
              refund # ->
            end
            def save
              super # -> Shop.Base.save
              Shop.log # -> Shop.log
            end
            alias store save
            Line = Struct.new(:cost) do
              def total = refund # -> Shop.Order.refund?
            end
            def sum = Line.new.total # -> Shop.Order.Line Shop.Order.Line.total
          end
        end
    """,
    "lib/shop/refunds.rb": """
        class Shop::Order
          def refund(other = nil)
            Item.new # -> Item
            self.item = store # -> Shop.Order.item Shop.Order.save
            other.refund # -> Shop.Order.refund?
          end
        end
    """,
}


def test_constants_mixins_and_reopened_classes(tmp_path):
    check_calls(tmp_path, SHOP)


def test_a_class_method_is_not_the_instance_method_of_its_name(tmp_path):
    source = "class Job\n  def self.run; end\n  def run; end\nend\ndef a = Job.run\ndef b = Job.new.run"
    with graph_of(tmp_path, {"job.rb": source}) as graph:
        assert [names(graph.impact({"job.rb": [(n, n)]}).reached) for n in (2, 3)] == [["a"], ["b"]]


def test_rails(tmp_path):
    files = {
        "app/models/reply.rb": "class Reply < ActiveRecord::Base\n  def hide; end\nend",
        "app/models/story.rb": """
            class Story < ActiveRecord::Base
              has_many :replies
              belongs_to :best, class_name: "Reply"
              before_save :tidy # -> Story.tidy
              def tidy
                replies.each { |each| each.hide } # -> Story.replies Reply.hide
                best.hide # -> Story.best Reply.hide
                Admin::Tool.new.run # -> Tool Tool.run
              end
            end
        """,
        "spec/story_spec.rb": "create(:story).tidy # -> Story.tidy",
        "app/admin/tool.rb": "class Admin::Tool\ndef run\nStory.find(1).tidy # -> Story.tidy\nend\nend",
    }
    check_calls(tmp_path, files)


def test_specs_and_requires(tmp_path):
    files = {
        "lib/item.rb": SHOP["lib/item.rb"],
        "bin/run.rb": 'require_relative "../lib/item"',
        "spec/item_spec.rb": """
            require "item"
            RSpec.describe Item do
              let(:item) { described_class.new }
              it("is paid") { item.pay }
              it("is idle") { item }
            end
        """,
    }
    with graph_of(tmp_path, files) as graph:
        assert [(*names([each]), each.is_test) for each in graph.callers("pay")] == [("Item.is paid", True)]
        assert graph.edges.importers["lib/item.rb"] == ["bin/run.rb", "spec/item_spec.rb"]
