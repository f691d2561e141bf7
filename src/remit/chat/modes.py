"""The private tree knows only whether a file is executable. The user's files keep their other permissions."""

import stat

from msgspec.structs import replace

from remit.core.patch import FileChange, Patch
from remit.effects.checkout import UserFiles


def with_users_modes(files: UserFiles, changes: Patch) -> Patch:
    actual = {
        each.path: files.mode(each.path) for each in changes if each.before and stat.S_ISREG(each.before.mode)
    }
    modes = {path: mode for path, mode in actual.items() if stat.S_ISREG(mode)}
    moved = {each.before: modes[each.path] for each in changes if not each.after and each.path in modes}

    def adjusted(change: FileChange) -> FileChange:
        before, after = change.before, change.after
        if not before:
            return replace(change, after=after and replace(after, mode=moved.get(after, after.mode)))
        if not (mode := modes.get(change.path)):
            return change
        if after and stat.S_ISREG(after.mode):
            flipped = mode | (mode & 0o444) >> 2 if after.mode & stat.S_IXUSR else mode & ~0o111
            after = replace(after, mode=mode if after.mode == before.mode else flipped)
        return FileChange(change.path, replace(before, mode=mode), after)

    return tuple(map(adjusted, changes))
