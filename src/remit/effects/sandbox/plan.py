"""What a sandbox shows and allows. It travels to the server as JSON."""

from typing import Literal, NotRequired, TypedDict

Tier = Literal["namespaces", "bubblewrap", "landlock", "seatbelt", "none"]
NOBODY = 65534


class Overlay(TypedDict):
    """A copy-on-write view of `lower` (topmost first) at `target`. Changes land in `upper`."""

    target: str
    lower: list[str]
    upper: str
    work: str


class Limits(TypedDict):
    processes: int
    memory_bytes: int
    output_bytes: int


class Plan(TypedDict):
    tier: Tier
    root: str  # the workspace as commands see it
    copy: str  # where the host has the workspace, unless it is an overlay
    scratch: str  # an empty folder of the host, for this sandbox alone
    env: dict[str, str]
    readable: list[str]  # real paths
    links: dict[str, str]  # other names for readable paths
    hidden: list[str]  # holes in the readable paths
    overlays: list[Overlay]  # namespaces only
    limits: Limits
    has_postgres: NotRequired[bool]  # which refuses to run as root, and needs System V IPC
    # The rest is for the tiers that share the host's files and network.
    temp_shortcut: str  # a link to scratch/tmp that exists while the sandbox does, or nothing
    ports: list[int]  # of loopback, which the user lets commands share with the host
    private_ports: NotRequired[list[int]]  # landlock only: never taken from the host, even while free
    reserved_port: int  # seatbelt only: the one on which remit may listen. The client fills it in
