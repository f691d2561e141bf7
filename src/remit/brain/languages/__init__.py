"""One reader for each kind of file, and the rules for each family's imports."""
