"""One module for each feature. Its `measure(bench)` adds rows, and its docstring names its two inputs."""
