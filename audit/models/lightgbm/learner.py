"""A small model that shows what can be learnt from some columns. It runs in a child, which starts quickly."""

from contextlib import closing

import numpy as np

from audit.arrays import Bools, Floats
from audit.io.child import python_child
from audit.io.workspace import Workspace

SECONDS = 120


class Learner:
    def __init__(self, workspace: Workspace) -> None:
        self._child = workspace.enter_context(closing(python_child("LightGBM", "audit.models.lightgbm.host")))

    def cross_validated(self, matrix: Floats, labels: Bools) -> Floats:
        """Each row's score from a model that was trained on the other folds."""
        blobs = np.ascontiguousarray(matrix, float).tobytes(), labels.tobytes()
        return np.frombuffer(self._child.ask({"command": "learn"}, *blobs, seconds=SECONDS)[1][0])
