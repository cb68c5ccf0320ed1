"""The `audit` command. It imports its work late, so that `--help` stays quick."""

import gc
import os
import sys
import traceback
from pathlib import Path

from audit.cli.commands import app
from audit.cli.output import remove_earlier_reports
from audit.cli.tuning import tune
from audit.errors import UsageError
from audit.wording import printable
from colorpoly.io.termination import clean_termination

NO_VERDICT = 2


def main() -> None:
    tune()
    # A stream that was closed is None.
    sys.stderr = sys.stderr or Path(os.devnull).open("w")  # noqa: SIM115
    sys.stdout = sys.stdout or sys.stderr
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        with clean_termination():
            remove_earlier_reports(sys.argv[1:])
            app(prog_name="audit")
    except (UsageError, OSError) as error:
        from audit.report.render.common import without_log_commands

        print(without_log_commands(f"error: {printable(error)}"), file=sys.stderr)
        sys.exit(NO_VERDICT)
    except MemoryError:
        print("error: the gate ran out of memory, so there is no verdict", file=sys.stderr)
        sys.exit(NO_VERDICT)
    except Exception:
        # Python's own exit code for a crash is 1, which here means that a fault was found.
        traceback.print_exc()
        print("error: the gate itself crashed, so there is no verdict", file=sys.stderr)
        sys.exit(NO_VERDICT)
    finally:
        # Or Python would go through every object once more as it exits.
        gc.freeze()
