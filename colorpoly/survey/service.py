"""The routes of the survey service."""

import logging
import sqlite3
import threading
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Mount, Route

from colorpoly.buckets import Grids
from colorpoly.errors import InputError
from colorpoly.heads import HEADS
from colorpoly.release import Release
from colorpoly.scoring import head_rows, survey_grids
from colorpoly.sessions import Sessions
from colorpoly.survey import protocol
from colorpoly.survey.assets import model_assets, page_assets, release_id
from colorpoly.survey.store import Store

PREFIX = "/color-polygraph"
RELEASE_HEADER = "Colorpoly-Release"
MAX_BODY_BYTES = 64 * 1024
REMEMBERED_ANSWERS = 30_000
UNKNOWN_SURVEY = "there is no survey with that id"


@dataclass(frozen=True)
class _Surveys:
    store: Store
    grids: Grids
    release: str
    origins: Sequence[str]
    _last_sent: OrderedDict[tuple[str, str], float] = field(default_factory=OrderedDict)
    _lock: threading.Lock = field(default_factory=threading.Lock)

    async def submit(self, request: Request) -> Response:
        survey, session = protocol.read_submission(await self._body(request))
        await run_in_threadpool(self.store.add, survey)
        return self._features(survey["id"], session)

    async def replace_picks(self, request: Request) -> Response:
        survey, session = protocol.read_submission(await self._body(request))
        survey["id"] = (await self._stored(request))["id"]
        if not await run_in_threadpool(self.store.replace_picks, survey):
            raise HTTPException(409, "this survey has an answer already, later picks, or other colours")
        return self._features(survey["id"], session)

    def _features(self, survey_id: str, session: Sessions) -> Response:
        features = {name: rows[0].tolist() for name, rows in head_rows(session, self.grids).items()}
        reply = _json({"id": survey_id, "features": features})
        reply.headers[RELEASE_HEADER] = self.release
        return reply

    async def confirm(self, request: Request) -> Response:
        head = request.path_params["head"]
        if head not in (each.name for each in HEADS):
            raise HTTPException(404)
        confirmation = protocol.read_confirmation(head, await self._body(request))
        await run_in_threadpool(self._confirm_in_order, request.path_params["id"], head, confirmation)
        return _json({"ok": True})

    def _confirm_in_order(self, survey_id: str, head: str, given: protocol.Confirmation) -> None:
        """A save that was held up on its way must not bring back an answer that was removed since."""
        key = survey_id, head
        with self._lock:
            if given.sent_at is not None and given.sent_at < self._last_sent.get(key, given.sent_at):
                raise HTTPException(409, "a later answer has arrived already")
            if not self.store.confirm(survey_id, head, given.guess, given.answer):
                raise HTTPException(404, UNKNOWN_SURVEY)
            if given.sent_at is not None:
                self._last_sent[key] = given.sent_at
                if len(self._last_sent) > REMEMBERED_ANSWERS:
                    self._last_sent.popitem(last=False)

    async def show(self, request: Request) -> Response:
        return _json(protocol.summary(await self._stored(request)))

    async def _stored(self, request: Request) -> dict[str, Any]:
        survey = await run_in_threadpool(self.store.get, request.path_params["id"])
        if survey is None:
            raise HTTPException(404, UNKNOWN_SURVEY)
        return survey

    async def _body(self, request: Request) -> bytes:
        # Browsers send a plain-text POST to any site without asking, so CORS alone would let it be stored.
        if _is_cross_origin(request) and request.headers["origin"] not in self.origins:
            raise HTTPException(403, "this origin is not allowed; see --allow-origin")
        body = b""
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_BODY_BYTES:
                raise HTTPException(413, f"the body is larger than the limit of {MAX_BODY_BYTES:,} bytes")
        return body


def create_app(release: Release, store: Store, allow_origins: Sequence[str] = ()) -> Starlette:
    """The service as an ASGI application. `allow_origins` are exact, such as "https://example.org"."""
    surveys = _Surveys(store, survey_grids(release), release_id(release), allow_origins)
    models = [Route(path, asset.respond) for path, asset in model_assets(release).items()]
    routes = [
        Route("/survey", surveys.submit, methods=["POST"]),
        Route("/survey/{id}", surveys.show),
        Route("/survey/{id}", surveys.replace_picks, methods=["POST"]),
        Route("/survey/{id}/{head}", surveys.confirm, methods=["POST"]),
        Route("/health", _health),
        *models,
        *(Route(path, asset.respond) for path, asset in page_assets(release).items()),
    ]
    cors = Middleware(
        CORSMiddleware,
        allow_origins=allow_origins,
        allow_methods=["GET", "POST"],
        expose_headers=[RELEASE_HEADER],
    )
    return Starlette(
        routes=[*routes, Mount(PREFIX, routes=routes), Mount(f"/ai{PREFIX}", routes=models)],
        middleware=[cors] if allow_origins else [],
        exception_handlers=dict.fromkeys(
            (HTTPException, InputError, ClientDisconnect, sqlite3.Error), _error
        ),
    )


def _is_cross_origin(request: Request) -> bool:
    headers = request.headers
    # Sec-Fetch-Site still tells the truth behind a proxy that rewrites Host.
    if "origin" not in headers or headers.get("sec-fetch-site") == "same-origin":
        return False
    return headers["origin"].partition("://")[2] != headers.get("host")


async def _health(_: Request) -> Response:
    return _json({"ok": True})


async def _error(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        reply = _json({"error": error.detail}, error.status_code)
        reply.headers.update(error.headers or {})
        return reply
    if isinstance(error, sqlite3.Error):
        logging.getLogger("uvicorn.error").error("the database failed: %s", error)
        return _json({"error": "the database is not available; try again"}, 503)
    return _json({"error": str(error)}, 400)


def _json(value: object, status: int = 200) -> Response:
    return Response(msgspec.json.encode(value), status, {"Cache-Control": "no-store"}, "application/json")
