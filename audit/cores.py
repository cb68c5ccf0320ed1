"""How much is worth doing at once."""

import os
import threading
from contextlib import AbstractContextManager, nullcontext

# In a container, the system may report many more cores than it will lend.
MOST = 8
MANY_NODES = 500_000
_TURN = threading.Lock()


def cores() -> int:
    return min(
        MOST, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )


def taking_turns(n_nodes: int) -> AbstractContextManager[object]:
    """For a step that needs hundreds of bytes for each node. On a large forest, they go one by one."""
    return _TURN if n_nodes > MANY_NODES else nullcontext()
