"""Install what a project's tests need, and keep it for later jobs."""
