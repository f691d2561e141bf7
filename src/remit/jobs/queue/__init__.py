"""This machine's queue and its workers."""
