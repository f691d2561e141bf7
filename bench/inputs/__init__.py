"""Inputs that are made from a seed."""
