from tests.support.model_server import call

TAX = "RATE = 19\n\n\ndef tax(amount):\n    return amount * RATE\n"
CART = "from shop.rates import tax\n\n\nclass Cart:\n    def total(self):\n        return tax(1)\n"
SHOP = {
    "shop/__init__.py": "",
    "shop/rates.py": TAX,
    "shop/cart.py": CART,
    "shop/checkout.py": "from shop.cart import Cart\n\n\ndef pay():\n    return Cart().total()\n",
    "tests/check_rates.py": "from shop.rates import tax\n\n\ndef test_tax():\n    assert tax(1)\n",
}


def graph(ask, about=None):
    return call("graph", ask=ask, **({} if about is None else {"about": about}))


def user_of_tax(name):
    return f"from shop.rates import tax\n\n\ndef {name}():\n    return tax(2)\n"
