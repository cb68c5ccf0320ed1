"""Deno, with no network, no environment, and only the files that it is given."""

import os
import sysconfig
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import deno

from audit.errors import UsageError
from audit.io.child import Child

FLAGS = (
    *("--no-prompt", "--no-config", "--no-lock", "--no-remote", "--no-npm", "--no-code-cache"),
    "--location=https://page.invalid/",
    # The gate's own limit on memory must come first, since V8 meets its limit by crashing.
    # The small space for new objects halves what it takes, at no cost in time.
    "--v8-flags=--max-old-space-size=65536,--max-semi-space-size=4",
)
# No folder can be made inside a file, so Deno keeps its caches in memory, and a kill leaves nothing behind.
SETTINGS = {"DENO_DIR": __file__, "DENO_NO_UPDATE_CHECK": "1", "DENO_NO_PACKAGE_JSON": "1", "NO_COLOR": "1"}
NEEDED_TO_START = ("SYSTEMROOT", "LD_LIBRARY_PATH")

# Finding Deno reads these. Before Python 3.12, a second thread could see them half loaded.
sysconfig.get_config_vars()


@contextmanager
def running(script: Path, folder: Path | None = None, readable: Sequence[Path] = ()) -> Iterator[Child]:
    """Runs the script in Deno, with `folder` as its working directory."""
    try:
        command = [deno.find_deno_bin(), "run", *FLAGS]
    except FileNotFoundError:
        raise UsageError("Deno is missing, so there is no verdict. Install the deno package again") from None
    if folder:
        # The flag cannot hold a comma, so paths are given from the folder.
        paths = [
            os.path.relpath(path, folder)
            for path in map(Path.resolve, readable)
            if path.drive == folder.drive
        ]
        if allowed := [path for path in paths if "," not in path]:
            command.append("--allow-read=" + ",".join(allowed))
    inherited = {name: os.environ[name] for name in NEEDED_TO_START if name in os.environ}
    with closing(Child("Deno", [*command, str(script)], inherited | SETTINGS, folder)) as child:
        yield child
