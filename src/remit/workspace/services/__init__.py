"""Throw-away servers inside a tree's sandbox."""
