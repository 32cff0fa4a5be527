"""Serving the page, on loopback only."""

import os
import secrets
import socket
from collections.abc import Callable

import uvicorn
from fastapi import FastAPI
from nicegui import app, ui

from flowbss.errors import FlowError
from flowbss.views.templating import render
from flowbss.workbench.guard import Guard
from flowbss.workbench.page import Page
from flowbss.workbench.session import Session

LOOPBACK = "127.0.0.1"


def serve(session: Session, port: int, ready: Callable[[str], object]) -> None:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        raise FlowError(f"cannot listen on port {port}: {os.strerror(error.errno or 0)}") from None
    token, site = secrets.token_urlsafe(18), FastAPI(openapi_url=None)
    site.add_middleware(Guard, token=token)

    @ui.page("/", title=f"{session.document.path.name} · flowbss")
    def page() -> None:
        Page(session)

    ui.run_with(
        site,
        mount_path=f"/{token}",
        favicon=render("flowbss.workbench", "icon.svg"),
        dark=None,
        tailwind=False,
        language="en-US",
        binding_refresh_interval=None,
        reconnect_timeout=60,  # a block may keep the server from answering for a while
        gzip_middleware_factory=None,  # on loopback, compressing only costs time
        show_welcome_message=False,
    )
    app.on_startup(lambda: ready(f"http://{LOOPBACK}:{listener.getsockname()[1]}/{token}/"))
    config = uvicorn.Config(
        site, log_level="warning", ws_per_message_deflate=False, timeout_graceful_shutdown=1
    )
    with listener:
        uvicorn.Server(config).run([listener])
