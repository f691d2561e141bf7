"""The tools of the user's own apps."""
