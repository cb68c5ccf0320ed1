"""The survey's service in a process of its own, and clients that submit to it."""

import json
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

from colorpoly.sessions import simulate_rows
from colorpoly.survey import dump_sessions


@dataclass
class Load:
    acknowledged: dict[str, str] = field(default_factory=dict)  # picks by id
    latencies: list[float] = field(default_factory=list)
    interrupted: list[bytes] = field(default_factory=list)
    seconds: float = 0


@contextmanager
def service(release: Path, database: Path, *options: str) -> Iterator[tuple[subprocess.Popen[str], str]]:
    """`colorpoly serve` on a free port of loopback, and its URL."""
    command = [
        sys.executable,
        "-m",
        "colorpoly",
        "serve",
        str(release),
        "--db",
        str(database),
        "--port",
        "0",
        *options,
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
        try:
            line = process.stdout.readline() if process.stdout else ""
            if "http://127.0.0.1:" not in line:
                raise RuntimeError(f"the service did not start: {line}")
            yield process, line.split()[-1]
        finally:
            process.kill()


def submission(row: Sequence[Any]) -> dict[str, Any]:
    """A nine-field row as the page would post it."""
    payload = dict(zip(("offered", "r1", "r2", "final"), row[8], strict=True), valg=row[6], tider=row[7])
    return {"payload": payload, "metadata": {"client_submitted_at": 1000 * row[1]}}


def submit_through_a_kill(release: Path, database: Path, count: int, clients: int) -> Load:
    """Kill the service once half are acknowledged, start it again, and send the rest."""
    load, waiting = Load(), SimpleQueue[bytes]()
    for row in simulate_rows(count, unusable=0):
        waiting.put(json.dumps(submission(row)).encode())
    for kill_at in (count // 2, count):
        with service(release, database) as (process, url), ThreadPoolExecutor(clients) as pool:
            started = time.perf_counter()
            for client in [
                pool.submit(_client, url, waiting, load, process, kill_at) for _ in range(clients)
            ]:
                client.result()
            load.seconds += time.perf_counter() - started
    return load


def _client(
    url: str, waiting: SimpleQueue[bytes], load: Load, process: subprocess.Popen[str], kill_at: int
) -> None:
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        while True:
            try:
                body, started = waiting.get_nowait(), time.perf_counter()
                connection.request("POST", "/survey", body, {"Content-Type": "application/json"})
                reply = connection.getresponse().read()
            except Empty:
                return
            except (OSError, HTTPException):
                load.interrupted.append(body)
                waiting.put(body)
                return
            load.latencies.append(time.perf_counter() - started)
            load.acknowledged[json.loads(reply)["id"]] = json.loads(body)["payload"]["valg"]
            if len(load.acknowledged) >= kill_at:
                process.kill()


def lost_answers(load: Load, database: Path) -> list[str]:
    dump = database.with_suffix(".json")
    dump_sessions(database, dump)
    stored = {row["id"]: row["valg"] for row in json.loads(dump.read_bytes())}
    return [name for name, picks in load.acknowledged.items() if stored.get(name) != picks]
