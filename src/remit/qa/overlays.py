"""Whether an Android screen may be a dialog, a sheet, a menu or a drawer over another.

Android leaves what is beneath one out of the tree, but a screenshot still shows it.
"""

from remit.core.origins import is_address
from remit.core.ui import Bounds, Element

_SYSTEM_BARS = "com.android.systemui"


def may_be_overlay(root: Element) -> bool:
    """A browser's tree keeps what is beneath, so never there."""
    windows = [each for each in root.children if each.owner and not is_address(each.owner)]
    return bool(windows) and not any(_is_page(each, root.bounds) for each in windows)


def _is_page(window: Element, display: Bounds) -> bool:
    """It spans the display, and says something near the top."""
    area = window.bounds
    if window.owner == _SYSTEM_BARS or area.width < 0.8 * display.width or area.top > 0.1 * display.height:
        return False
    labelled = [each for each in window.walk() if each.text or each.description or each.hint]
    if any(_is_scrim(each, area) for each in labelled) or _is_drawer(window, labelled):
        return False
    return any(each.bounds.top < display.height / 4 for each in labelled)


def _is_scrim(element: Element, window: Bounds) -> bool:
    """Flutter and Compose label the veil around a sheet or a menu, as `Dismiss` or `Close sheet`."""
    return not element.text and element.bounds[:3] == window[:3]


def _is_drawer(window: Element, labelled: list[Element]) -> bool:
    """All that it says lies in a tall panel at one side. A veil beside that may have a label too."""
    area = window.bounds
    tall = 0.8 * area.height
    said = [each.bounds for each in labelled if each.text or each.bounds.height < tall]
    return any(
        (panel.left == area.left or panel.right == area.right) and all(e.within(panel) == e for e in said)
        for panel in (each.bounds for each in window.walk())
        if panel.height >= tall and panel.width < 0.98 * area.width
    )
