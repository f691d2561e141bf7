"""The code graph, built by reading only."""
