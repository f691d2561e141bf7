"""pnpm changes no node_modules that it made from another store, and the user's store is out of reach."""

import json
import re
from contextlib import suppress

from remit.core.effects import ReadFile, WriteFile
from remit.core.errors import ToolError
from remit.workspace.tree import Tree

_STATE = ".modules.yaml"
# As YAML or as JSON. pnpm itself adds the last folder, which names the store's format.
_STORE = re.compile(r"""^( *"?storeDir"?: ).*(/v\d+)["']?(,?)$""", re.MULTILINE)


def adopt(tree: Tree, store: str) -> None:
    """Have the tree's own view of each node_modules name `store`, into which pnpm fetches what it lacks."""
    for mounted in tree.sources.carried.mounted:
        if (mounted.source / _STATE).is_file():
            with suppress(ToolError):  # the job has removed it
                path = f"{mounted.path}/{_STATE}"
                before = tree.perform(ReadFile(path)).data.decode(errors="surrogateescape")
                after = _STORE.sub(
                    lambda found: found[1] + json.dumps(store + found[2], ensure_ascii=False) + found[3],
                    before,
                )
                if after != before:
                    tree.perform(WriteFile(path, after.encode(errors="surrogateescape")))
