"""How right the answers are, on real inputs that you bring. Each module is a command."""
