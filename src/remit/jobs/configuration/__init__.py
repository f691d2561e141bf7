"""The user's settings and the repository's configuration."""
