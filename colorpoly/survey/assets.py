"""The files that the service hands out. They are read once, so no request names a path on disk."""

import gzip
import hashlib
import re
from dataclasses import dataclass
from importlib.resources import files
from string import Template

from starlette.requests import Request
from starlette.responses import Response

from colorpoly.heads import AGES, HEADS, MOODS
from colorpoly.release import Release
from colorpoly.scoring import trained_on_simulated

MEDIA_TYPES = {
    "json": "application/json",
    "js": "text/javascript",
    "css": "text/css",
    "html": "text/html",
    "svg": "image/svg+xml",
}
HEADERS = {
    # Cached, but checked at each visit: old trees would misread the totals from new grids.
    "Cache-Control": "no-cache",
    "Vary": "Accept-Encoding",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'self'",
    "X-Content-Type-Options": "nosniff",
}


@dataclass(frozen=True)
class Asset:
    content: bytes
    compressed: bytes
    media_type: str
    etag: str

    @classmethod
    def of(cls, name: str, content: bytes) -> "Asset":
        etag = f'"{hashlib.sha256(content).hexdigest()[:32]}"'
        return cls(content, gzip.compress(content, 6, mtime=0), MEDIA_TYPES[name.rpartition(".")[2]], etag)

    async def respond(self, request: Request) -> Response:
        headers = HEADERS | {"ETag": f"W/{self.etag}"}
        if self.etag in request.headers.get("if-none-match", ""):
            return Response(status_code=304, headers=headers)
        if _accepts_gzip(",".join(request.headers.getlist("accept-encoding"))):
            return Response(self.compressed, 200, headers | {"Content-Encoding": "gzip"}, self.media_type)
        return Response(self.content, 200, headers, self.media_type)


def _accepts_gzip(header: str) -> bool:
    """A weight of zero, as in "gzip;q=0", is a refusal."""
    codings = "".join(header.lower().split()).split(",")
    return any(re.fullmatch(r"gzip(;q=(1[.0]*|0\.0*[1-9]\d*))?", coding) for coding in codings)


def release_id(release: Release) -> str:
    return hashlib.sha256(repr(sorted(release.manifest["files"].items())).encode()).hexdigest()[:16]


def model_assets(release: Release) -> dict[str, Asset]:
    """By URL path: the trees and the walker, and nothing else of the release."""
    names = [f"{head.name}_trees.json" for head in HEADS]
    return {f"/models-js/{name}": Asset.of(name, release.read(name)) for name in [*names, "tree_walker.js"]}


def page_assets(release: Release) -> dict[str, Asset]:
    folder = files("colorpoly.survey") / "page"
    index = Template((folder / "index.html").read_text("utf-8")).substitute(
        release=release_id(release),
        unless_simulated="" if trained_on_simulated(release) else "hidden",
        min_age=AGES[0],
        max_age=AGES[1],
        min_mood=MOODS[0],
        max_mood=MOODS[1],
    )
    names = [file.name for file in folder.iterdir() if file.name.endswith((".css", ".js", ".svg"))]
    others = {f"/{name}": Asset.of(name, (folder / name).read_bytes()) for name in names}
    return {"/": Asset.of("index.html", index.encode()), **others}
