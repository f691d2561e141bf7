"""The requests that an editor makes."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

import acp
from acp import RequestError, schema
from acp.interfaces import Client
from msgspec.structs import replace

from remit import __version__
from remit.core.errors import UsageError
from remit.core.job import Job
from remit.core.terminal import one_line
from remit.jobs.request import new_job_id
from remit.ledger import served
from remit.serve.acp import commands
from remit.serve.acp.prompts import Block
from remit.serve.acp.session import EDITOR, Session
from remit.serve.bridge import Bridge
from remit.serve.errors import NotFound
from remit.serve.setup import Setup, named_workspaces
from remit.serve.visit import Visit

_CHAT_ID = re.compile("[0-9a-f]{8}")
_PAGE = 50
_SWEEP_SECONDS = 30
_MODES = {
    "default": ("Default", "Work under the flags that remit was started with"),
    "read-only": ("Read-only", "Answer, and change nothing"),
    "dry-run": ("Dry run", "Show the patch or the request, and write nothing"),
}


class Agent:
    def __init__(self, bridge: Bridge) -> None:
        self._bridge = bridge
        self._sessions: dict[str, Session] = {}
        self._greetings: dict[str, asyncio.Task[None]] = {}

    def on_connect(self, editor: Client) -> None:
        self._editor = editor

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="remit", version=__version__),
            auth_methods=[],
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(image=True, embedded_context=True),
                session_capabilities=schema.SessionCapabilities(list=schema.SessionListCapabilities()),
            ),
        )

    async def new_session(
        self, cwd: str, mcp_servers: Sequence[Any] | None = None, **_: Any
    ) -> schema.NewSessionResponse:
        """What may be amiss, such as trust, is explained in the thread, where the user can try again."""
        setup = self._setup_in(cwd)
        chat_id = await self._bridge.read(EDITOR, lambda visit: new_job_id(visit.ledger))
        session = Session(chat_id, setup, self._bridge, self._editor)
        return schema.NewSessionResponse(session_id=chat_id, modes=self._admit(session, mcp_servers))

    async def load_session(
        self, cwd: str, session_id: str, mcp_servers: Sequence[Any] | None = None, **_: Any
    ) -> schema.LoadSessionResponse:
        if not _CHAT_ID.fullmatch(session_id):
            raise RequestError.session_not_found(session_id)
        session = Session(session_id, self._setup_in(cwd), self._bridge, self._editor)
        if earlier := self._sessions.get(session_id):
            session.mode = _idle(earlier).mode
        try:
            await session.do(session.chat)
        except NotFound:
            raise RequestError.session_not_found(session_id) from None
        await session.catch_up(with_prompts=True)
        return schema.LoadSessionResponse(modes=self._admit(session, mcp_servers))

    async def list_sessions(
        self, cwd: str | None = None, cursor: str | None = None, **_: Any
    ) -> schema.ListSessionsResponse:
        def page(visit: Visit) -> list[Job]:
            roots = self._setup_in(cwd).roots if cwd else served.workspaces_with_chats(visit.ledger)
            return served.chats_page(visit.ledger, roots, EDITOR.initiator, cursor, _PAGE) if roots else []

        rows = await self._bridge.read(EDITOR, page)
        listed = [
            schema.SessionInfo(
                session_id=row.id, cwd=cwd or row.workspace, title=row.task, updated_at=row.updated or None
            )
            for row in rows
        ]
        more = rows[-1].id if len(rows) == _PAGE else None
        return schema.ListSessionsResponse(sessions=listed, next_cursor=more)

    async def set_session_mode(
        self, session_id: str, mode_id: str, **_: Any
    ) -> schema.SetSessionModeResponse:
        if mode_id not in _MODES:
            raise _invalid(f"The modes are {', '.join(_MODES)}.")
        _idle(self._session(session_id)).mode = mode_id
        return schema.SetSessionModeResponse()

    async def cancel(self, session_id: str, **_: Any) -> None:
        if session := self._sessions.get(session_id):
            session.cancel()

    async def prompt(self, session_id: str, prompt: list[Block], **_: Any) -> schema.PromptResponse:
        session, reason = _idle(self._session(session_id)), None
        session.is_busy, session.is_cancelled = True, False
        try:
            await asyncio.shield(self._greetings[session_id])
            await session.catch_up()
            reason = await _take(session, prompt)
        except Exception as error:
            await session.explain(error)
        finally:
            session.is_busy = False
        if session.is_cancelled:
            return schema.PromptResponse(stop_reason="cancelled")
        return schema.PromptResponse(
            stop_reason="max_turn_requests" if reason == "step_limit" else "end_turn"
        )

    def _setup_in(self, cwd: str) -> Setup:
        if not (folder := Path(cwd)).is_absolute() or not folder.is_dir():
            raise _invalid(f"{one_line(cwd, 300)} is not the absolute path of a folder.")
        return replace(self._bridge.setup, workspaces=named_workspaces([folder]))

    def _session(self, session_id: str) -> Session:
        if session_id not in self._sessions:
            raise RequestError.session_not_found(session_id)
        return self._sessions[session_id]

    def _admit(self, session: Session, mcp_servers: Sequence[Any] | None) -> schema.SessionModeState:
        self._sessions[session.id] = session
        self._greetings[session.id] = asyncio.create_task(self._greet(session, mcp_servers or ()))
        modes = [schema.SessionMode(id=id, name=name, description=how) for id, (name, how) in _MODES.items()]
        return schema.SessionModeState(current_mode_id=session.mode, available_modes=modes)

    async def _greet(self, session: Session, mcp_servers: Sequence[Any]) -> None:
        await asyncio.sleep(0.02)  # an editor drops updates for a session of which it has not heard yet
        await self._editor.session_update(session_id=session.id, update=commands.offered())
        if names := one_line(", ".join(server.name for server in mcp_servers), 300):
            await session.say(
                f"remit does not use the editor's MCP servers ({names}). "
                "To give it one, under its approvals, run `remit sync --mcp`."
            )


async def _take(session: Session, blocks: list[Block]) -> str | None:
    """Returns why a turn stopped."""
    first = blocks[0].text.strip() if blocks and isinstance(blocks[0], schema.TextContentBlock) else ""
    if not (typed := commands.TYPED.fullmatch(first)):
        return (await session.turn(blocks)).reason
    if not (command := commands.COMMANDS.get(typed[1])):
        raise UsageError(f"There is no command /{typed[1]}.", f"There are /{', /'.join(commands.COMMANDS)}.")
    if not (run := command.run):
        await session.do(session.begun)
        return (await session.turn(None)).reason
    if told := await session.do(lambda visit: run(session, visit, (typed[2] or "").strip())):
        await session.say(told)
    await session.catch_up()
    return None


def _idle(session: Session) -> Session:
    if session.is_busy:
        raise _invalid("This chat is in the middle of a turn. Wait, or stop it.")
    return session


def _invalid(why: str) -> RequestError:
    return RequestError(RequestError.invalid_params().code, why)


def serve(setup: Setup) -> None:
    asyncio.run(_serve(Bridge(setup)))


async def _serve(bridge: Bridge) -> None:
    # The protocol's other requests are optional, and the SDK answers that there is no such method.
    talk = asyncio.create_task(acp.run_agent(cast(acp.Agent, Agent(bridge))))
    try:
        while not (await asyncio.wait([talk], timeout=_SWEEP_SECONDS))[0]:
            bridge.rooms.sweep(lambda _: True)
        talk.result()
    finally:
        await asyncio.to_thread(bridge.rooms.close)
