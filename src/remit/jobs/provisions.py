"""Give every tree of a job or a chat what the project needs, as far as the user has agreed."""

import copy
from contextlib import ExitStack

from msgspec.structs import replace

from remit.gate import trust
from remit.gate.gate import Gate
from remit.workspace.builds import android_files
from remit.workspace.layouts import Sources
from remit.workspace.needs import Needs


def provide(stack: ExitStack, sources: Sources, needs: Needs, gate: Gate, granted: set[str]) -> Sources:
    """It waits while another job has a forwarded port, and keeps that as long as `stack`."""
    ports = () if gate.standing.local_only or gate.standing.read_only else trust.forwarded_ports(granted)
    needs = replace(
        needs,
        services={name: each for name, each in needs.services.items() if each.port not in ports},
        exposed={
            path: blob for path, blob in needs.exposed.items() if trust.expose_subject(path, blob) in granted
        },
    )
    sources = sources._replace(needs=needs, gate=gate)
    base, sdk = sources.snapshot.base, sources.host.android_sdk
    supplied = android_files.local_properties(base, sdk) if sdk else {}
    if needs.stand_ins or needs.exposed:
        from remit.jobs import stand_ins

        supplied |= stand_ins.contents(base, needs, gate.record.redactor.scanner)
    if supplied := supplied | android_files.agreed_services(base, granted):
        for content in supplied.values():
            gate.record.redactor.spans(content)  # a few lines of a key are known only by the whole of it
        # As with a carried file, a chat then lays none of the user's over it.
        carried = copy.copy(sources.carried)
        carried.paths = {*carried.paths, *supplied}
        sources = sources._replace(supplied=supplied, carried=carried)
    for kind in filter(None, {each.kind for each in needs.services.values()}):
        from remit.workspace.services import programs

        programs.find(kind, sources.host)  # before any money is spent
    if ports:
        from remit.gate.forwarding import lend

        sources = sources._replace(forwarded=stack.enter_context(lend(gate, ports)))
    return sources
