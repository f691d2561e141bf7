"""Which agent and which model each candidate gets."""

import shutil
from collections.abc import Sequence

from remit.core.errors import RemitError, UsageError
from remit.core.terminal import one_line
from remit.jobs.attachments.attachment import images_in
from remit.jobs.configuration.settings import Settings
from remit.jobs.guests.known import KNOWN
from remit.jobs.guests.row import Guest
from remit.jobs.order import OWN_AGENT, Entrant
from remit.jobs.request import Request
from remit.models.dialects import Format, formats_of
from remit.models.providers import Model


def entrants(request: Request, models: Sequence[Model], settings: Settings) -> tuple[Entrant, ...]:
    """The lists pair up by position, and the shorter one starts again."""
    names = [name.strip() for name in request.agents] or [OWN_AGENT]
    guests = {name: _named(name, request, settings) for name in names if name != OWN_AGENT}
    found = []
    for index in range(request.candidates):
        name, model = names[index % len(names)], models[index % len(models)]
        if guest := guests.get(name):
            format_for(name, guest, model)
        found.append(Entrant(name, model, guest))
    return tuple(found)


def format_for(name: str, guest: Guest, model: Model) -> Format:
    if shared := [each for each in formats_of(model) if each in guest.formats]:
        return shared[0]
    if model.wire == "ollama":
        hint = "Serve the model with llama-server or LM Studio, or leave out --agent."
        raise UsageError(
            "In the formats that guests speak, Ollama cuts a long conversation without a word.", hint
        )
    raise UsageError(
        f"{name} speaks {' and '.join(guest.formats)}, and {model.label} {' and '.join(formats_of(model))}.",
        "remit doesn't translate between formats. Choose another --model.",
    )


def _named(name: str, request: Request, settings: Settings) -> Guest:
    if not (guest := (KNOWN | settings.agents).get(name)):
        names = ", ".join([OWN_AGENT, *(KNOWN | settings.agents)])
        raise UsageError(f"There is no agent named {one_line(name)!r}.", f"There are: {names}.")
    if request.apps or request.no_sandbox or images_in(request.attachments):
        raise UsageError("A guest takes no --app, no image and no --no-sandbox.")
    if not request.worker_may_have_key and not shutil.which(guest.argv[0]):
        raise RemitError(f"{guest.argv[0]} is not on the PATH.", "Install it, or leave out --agent.")
    return guest
