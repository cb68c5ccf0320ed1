"""A new release must not differ from the one that it replaces by only a few people."""

from pathlib import Path

from colorpoly.buckets import Grids, read_grids
from colorpoly.buckets.disclosure import FEWEST_SESSIONS, Published, few_changed
from colorpoly.buckets.files import JSON_FILE
from colorpoly.errors import InputError
from colorpoly.release import read_release
from colorpoly.sessions.table import SIMULATED_PREFIX
from colorpoly.training.data import TrainingData

ONLY_IF_UNPUBLISHED = "--force is for an old release that was never published."


def refuse_to_reveal(folder: Path, data: TrainingData, grids: Grids) -> None:
    if data.mixed:
        raise InputError(
            f"{data.path} mixes real sessions with simulated ones, whose ids start with {SIMULATED_PREFIX}.",
            "Anyone can make those again and subtract them, so they hide nobody.",
            "Remove them. --force is for a release that will never be published.",
        )
    try:
        release = read_release(folder)
    except InputError:
        return  # there is none, or writing there will be refused
    record = release.manifest.get("training")
    if record and record.get("mixed"):
        raise InputError(
            f"the release in {folder} mixes real sessions with simulated ones, so nobody can tell whether "
            "a new one would give anyone away.",
            ONLY_IF_UNPUBLISHED,
        )
    if not record or (record.get("simulated") and data.simulated):
        return
    try:
        old = Published(read_grids(release.read(JSON_FILE)), int(record["sessions"]["usable"]))
    except (InputError, LookupError, TypeError, ValueError):
        raise InputError(
            f"the release in {folder} has lost its grids or its record of them, so nobody can tell whether "
            "a new one would give anyone away.",
            f"Restore it. {ONLY_IF_UNPUBLISHED}",
        ) from None
    if few := few_changed(old, Published(grids, len(data.rows))):
        raise InputError(
            f"the release in {folder} differs from this one only by {few}.",
            "Anyone who has both could subtract their grids, and read those people's gender, age and mood.",
            f"Wait until at least {FEWEST_SESSIONS} sessions have changed. {ONLY_IF_UNPUBLISHED}",
        )
