"""A model's own library, in the child process."""

import pickle
import sys
import warnings

from audit.errors import Unreadable, Unsupported
from audit.io.child import Message, serve
from audit.models.session import Session


class Host:
    def __init__(self) -> None:
        self._session = Session()

    def call(self, request: bytes) -> Message:
        """Calls a method of the session. Both ends of this pipe are the gate, so it may carry pickles."""
        method, arguments = pickle.loads(request)
        try:
            outcome = getattr(self._session, method)(*arguments)
        except Unreadable as error:
            return {"error": str(error), "is_damage": not isinstance(error, Unsupported)}, []
        return {}, [pickle.dumps(outcome)]


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    if sys.argv[1:]:
        # A data file needs none of these, which the libraries import if they can.
        unused = ("sklearn", "pandas", "pyarrow", "matplotlib", "dask", "IPython")
        sys.modules.update(dict.fromkeys({*unused} - {*sys.argv[1:]}))  # type: ignore[arg-type]
    serve(Host())
