"""Running the service."""

import re
import socket
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import uvicorn

from colorpoly.errors import InputError
from colorpoly.outputs import check_unpublished
from colorpoly.release import read_release
from colorpoly.scoring import survey_grids
from colorpoly.survey.service import create_app
from colorpoly.survey.store import Store


def serve_release(
    folder: Path | str,
    database: Path | str = "survey.db",
    *,
    host: str = "127.0.0.1",
    port: int = 8000,
    allow_origins: Sequence[str] = (),
    on_ready: Callable[[str], None] | None = None,
) -> None:
    """Serve the survey until interrupted. `on_ready` gets the page's URL; port 0 takes any free port."""
    release, database = read_release(folder), Path(database)
    release.verify()
    survey_grids(release)  # refuse now, before an empty database is left behind
    check_unpublished(database)
    origins = [_origin(text) for text in allow_origins]
    with _listen(host, port) as listener, closing(Store(database, create=True)) as store:
        config = uvicorn.Config(
            create_app(release, store, origins),
            access_log=False,  # it would hold respondents' addresses
            log_level="warning",
            ws="none",
            timeout_graceful_shutdown=5,
        )
        if on_ready:
            on_ready(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        uvicorn.Server(config).run([listener])


def _origin(text: str) -> str:
    """As a browser spells it."""
    match = re.fullmatch(r"(https?)://([\w.-]+|\[[0-9a-f:]+\])(:\d+)?/?", text.lower(), re.ASCII)
    if not match:
        raise InputError(f"{text} is not an origin; give a scheme and a host, such as https://example.org")
    scheme, host, port = match.groups("")
    return f"{scheme}://{host}{'' if (scheme, port) in (('http', ':80'), ('https', ':443')) else port}"


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise InputError(f"cannot listen on {host}, port {port}: {cause}. See --host and --port") from None
    # Connections inherit this. asyncio sets it only on its own sockets, and without it replies wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
