"""The four flags, and local_only, applied to a call of a synced tool."""

from remit.core.app_calls import CallApp
from remit.core.verdict import Category, Decision, Verdict
from remit.policy.effects import Standing

DRY_RUN = "This is a dry run."
CONFIRMED = "--confirm approved it."


def verdict(call: CallApp, standing: Standing) -> Verdict:
    if refusal := _refusal(call, standing):
        return Verdict(call.category, Decision.DENY, refusal)
    if call.category is Category.READ_ONLY:
        return Verdict(call.category, Decision.ALLOW)
    if call.category is Category.DESTRUCTIVE:
        return Verdict(call.category, Decision.ASK, "It may destroy data, so it asks every time.")
    if standing.confirm:
        return Verdict(call.category, Decision.ALLOW, CONFIRMED)
    return Verdict(call.category, Decision.ASK, "It writes to your app.")


def _refusal(call: CallApp, standing: Standing) -> str:
    if standing.local_only:
        return "This work is local_only, so it reaches no app."
    if standing.read_only and call.category is not Category.READ_ONLY:
        return f"{call.tool} is a write, and this work is read-only."
    if standing.strict and call.is_inferred:
        return (
            f"{call.tool} is only inferred, which --strict refuses until `remit doctor --write` verifies it."
        )
    return DRY_RUN if standing.dry_run else ""
