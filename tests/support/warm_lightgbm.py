"""Starting LightGBM is most of a small audit's time, so tests hand its process on to the next audit."""

from collections import defaultdict

from audit.io.child import python_child


class WarmLightGBM:
    """Stands in for `python_child`. Each process is real, and serves one audit at a time."""

    def __init__(self):
        self._idle = defaultdict(list)

    def __call__(self, *command):
        idle = self._idle[command]
        return Loan(idle.pop() if idle else python_child(*command), idle)

    def close(self):
        for idle in self._idle.values():
            for child in idle:
                child.close()


class Loan:
    def __init__(self, child, idle):
        self._child, self._idle, self._open_requests = child, idle, 0

    def ask(self, *request, **limits):
        self._open_requests += 1
        reply = self._child.ask(*request, **limits)
        self._open_requests -= 1
        return reply

    def close(self):
        """A process that is busy, or that failed to answer, is not used again."""
        child, self._child = self._child, None
        if child and self._open_requests:
            child.close()
        elif child:
            self._idle.append(child)
