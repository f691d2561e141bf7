"""What a project's tests need besides its files, as far as the user has accepted it."""

from msgspec import Struct


class Needs(Struct, frozen=True, omit_defaults=True):
    setup: tuple[tuple[str, ...], ...] = ()  # commands that install its dependencies
