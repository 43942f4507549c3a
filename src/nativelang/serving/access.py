"""The check of the token, before the service, its OpenAPI page and the page alike."""

import base64
import secrets
from contextlib import suppress
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def _offered(authorization: str) -> bytes:
    """A program's bearer token, or the password that a browser asked for."""
    scheme, _, value = authorization.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return value.encode("latin-1") if scheme.lower() == "bearer" else b""


@dataclass
class RequireToken:
    app: ASGIApp
    token: str

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self.app
        if scope["type"] != "lifespan" and scope["path"] != "/health":
            offered = _offered(Headers(scope=scope).get("authorization", ""))
            if not secrets.compare_digest(offered, self.token.encode()):
                detail = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN."
                challenge = {"WWW-Authenticate": 'Basic realm="nativelang", charset="UTF-8"'}
                answer = JSONResponse({"detail": detail}, 401, challenge)
        await answer(scope, receive, send)
