"""A conversation to a checked patch, and undo."""
