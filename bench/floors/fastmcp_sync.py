"""FastMCP makes its tools from an OpenAPI document. It runs in its own virtual environment."""

import asyncio
import json
import sys

import httpx2
from fastmcp import FastMCP

with open(sys.argv[1], "rb") as file:
    if sys.argv[1].endswith(".json"):
        document = json.load(file)
    else:
        import yaml

        document = yaml.load(file, yaml.CSafeLoader)
server = FastMCP.from_openapi(document, client=httpx2.AsyncClient(base_url="http://127.0.0.1:9"))
print(json.dumps({"tools": len(asyncio.run(server.list_tools()))}))
