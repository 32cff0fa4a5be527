"""Who may reach the workbench: only a browser on this machine that was given its address."""

import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

HEADERS = {"Referrer-Policy": "no-referrer", "X-Frame-Options": "DENY"}


class Guard:
    """Refuses a request without the `token`, or that names another host or comes from another page.

    The token leads every path. A cookie would also be sent to any other server on this machine.
    """

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        if scope["type"] == "lifespan" or self._admits(scope):
            await self._app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await WebSocketClose()(scope, receive, send)
        else:
            refusal = "Open the whole address that `flowbss edit` printed."
            await PlainTextResponse(refusal, 403)(scope, receive, send)

    def _admits(self, scope: Scope) -> bool:
        headers, token = Headers(scope=scope), scope["path"].removeprefix("/").partition("/")[0]
        host = headers.get("host", "")
        return (
            host.partition(":")[0] in ("127.0.0.1", "localhost")  # at any port, for a tunnel
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and secrets.compare_digest(token.encode(), self._token.encode())
        )
