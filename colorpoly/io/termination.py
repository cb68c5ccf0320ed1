"""Stopping on SIGTERM as cleanly as on Ctrl-C."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress


class Terminated(BaseException):
    """Unwinds the command, past any `except Exception`, so that its temporary files are removed."""


@contextmanager
def clean_termination() -> Iterator[None]:
    """Makes SIGTERM kill the children, run the clean-ups, and only then end the process."""
    signal.signal(signal.SIGTERM, _unwind)
    try:
        yield
    except Terminated:
        # Another thread may have started one in the meantime.
        _kill_children()
        signal.raise_signal(signal.SIGTERM)


def _unwind(*_: object) -> None:
    # A second signal ends it at once.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _kill_children()
    raise Terminated


def _kill_children() -> None:
    import psutil

    children = psutil.Process().children(recursive=True)
    for child in children:
        with suppress(psutil.Error):
            child.kill()
    psutil.wait_procs(children, timeout=1)
