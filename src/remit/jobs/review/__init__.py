"""Look at a job's work, and merge or reject it."""
