"""A credential that the environment gives."""

import os
from collections.abc import Mapping

from remit.core import saved
from remit.core.errors import RemitError

_LARGEST_FILE = 65536


def given(name: str, env: Mapping[str, str]) -> str:
    """The variable, or the content of the file that NAME_FILE names. Empty if there is neither."""
    return saved.trimmed(env.get(name, "")) or in_file(f"{name}_FILE", env)


def in_file(variable: str, env: Mapping[str, str], largest: int = _LARGEST_FILE) -> str:
    """The content of the file that the variable names. Empty if it is not set."""
    if not (path := saved.trimmed(env.get(variable, ""))):
        return ""
    try:
        with open(os.path.expanduser(path), "rb") as file:
            data = file.read(largest + 1)
    except OSError as error:
        raise RemitError(
            f"Can't read the file that {variable} names: {error.strerror}.", "Check its path."
        ) from None
    if len(data) > largest:
        raise RemitError(f"The file that {variable} names is over {largest >> 10} KB.", "Check its path.")
    return saved.trimmed(saved.text(data, f"The file that {variable} names"))
