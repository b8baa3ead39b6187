"""The OpenAPI document, from the routes and their messages."""

from collections import defaultdict
from importlib.metadata import version
from typing import Any

import msgspec

from likelier.live.settings import Key, Name
from likelier.live.web.routes import Route

_REFUSALS = {
    "4XX": "The request is refused, and changes nothing. The body says why.",
    "503": "The store is not available, or is too busy. Try again after Retry-After.",
}


def document(routes: list[Route]) -> dict[str, Any]:
    """OpenAPI 3.1."""
    types = [
        Key,
        Name,
        *dict.fromkeys(x for route in routes for x in route.query.values()),
        *dict.fromkeys(
            x for route in routes for x in (route.body, route.reply) if x and not isinstance(x, str)
        ),
    ]
    found, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}"
    )
    schemas = dict(zip(types, found, strict=True))

    def content(kind: Any) -> dict[str, Any]:
        if isinstance(kind, str):
            return {"content": {kind: {"schema": {"type": "string"}}}}
        return {"content": {"application/json": {"schema": schemas[kind]}}}

    paths: dict[str, Any] = defaultdict(dict)
    for route in routes:
        replies = {"200": {"description": "Done.", **content(route.reply)}}
        operation: dict[str, Any] = {
            "operationId": route.handler.__name__,
            "summary": route.handler.__doc__,
            "description": f"Needs a {route.role} token." if route.role else "Needs no token.",
            "security": [{"token": []}] if route.role else [],
            "responses": replies | {status: {"description": x} for status, x in _REFUSALS.items()},
        }
        paths[path := route.path.replace(":path}", "}")][route.method.lower()] = operation
        operation["parameters"] = [
            *(
                {"name": name, "in": "path", "required": True, "schema": schemas[kind]}
                for name, kind in (("key", Key), ("unit", Name), ("name", Name))
                if f"{{{name}}}" in path
            ),
            *(
                {"name": name, "in": "query", "required": kind is Name, "schema": schemas[kind]}
                for name, kind in route.query.items()
            ),
        ]
        if route.body:
            operation["requestBody"] = {"required": True, **content(route.body)}
    return {
        "openapi": "3.1.0",
        "info": {"title": "likelier", "version": version("likelier")},
        "paths": paths,
        "components": {
            "schemas": components,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
