"""An endpoint that stores nothing, beside which the service is measured."""

from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route


async def echo(request):
    await request.json()
    return JSONResponse({"variant": "B", "probability": 0.5})


app = Starlette(routes=[Route("/api/assign", echo, methods=["POST"])])
