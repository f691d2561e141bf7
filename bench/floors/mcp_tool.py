"""One tool on the MCP SDK's server. It answers with the last text that it was given."""

import asyncio

import mcp_types as types
from mcp import stdio_server
from mcp.server import Server

kept = {}


async def answer(context, asked):
    kept.update(asked.arguments or {})
    return types.CallToolResult(content=[types.TextContent(type="text", text=kept["text"])])


async def main():
    server = Server("floor", on_call_tool=answer)
    server.middleware.clear()
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


asyncio.run(main())
