"""How many threads are worth starting."""

import os

# In a container, the system may report many more cores than it will lend.
MOST = 8


def cores() -> int:
    return min(
        MOST, len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    )
