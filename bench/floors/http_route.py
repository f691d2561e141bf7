"""One Starlette route on uvicorn. It answers GET with the last body that was PUT."""

import socket

import uvicorn
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

kept = [b""]


async def answer(request):
    if request.method == "PUT":
        kept[0] = await request.body()
    return Response(kept[0], media_type="application/json")


app = Starlette(routes=[Route("/{path:path}", answer, methods=["GET", "PUT", "PATCH"])])
listener = socket.create_server(("127.0.0.1", 0))
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="critical")).run([listener])
