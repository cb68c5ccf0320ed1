"""Settings for the whole process, which a command may make and a library may not."""

import ctypes
import gc
import os
import platform
import sys

M_ARENA_MAX = -8


def tune() -> None:
    # The matrices are small, and idle BLAS threads would spin on the cores that the engines need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Models are millions of small objects with no cycles, which the collector would walk again and again.
    gc.set_threshold(500_000)
    # Threads that talk to the engines must not wait long for their turn.
    sys.setswitchinterval(0.0005)
    if platform.libc_ver()[0] == "glibc":
        # Or each thread would keep for itself the memory that it has freed.
        ctypes.CDLL(None).mallopt(M_ARENA_MAX, 1)
