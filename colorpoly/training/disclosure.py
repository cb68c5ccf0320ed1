"""A new release must not differ from any earlier one by only a few people."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from colorpoly.buckets import read_grids
from colorpoly.buckets.disclosure import FEWEST_OF_A_GENDER, FEWEST_SESSIONS, Members, Published
from colorpoly.buckets.files import JSON_FILE
from colorpoly.errors import InputError
from colorpoly.release import read_release
from colorpoly.release.record import Counted, Record, changing_record, read_record
from colorpoly.sessions.table import SIMULATED_PREFIX
from colorpoly.training.data import TrainingData
from colorpoly.training.folds_file import folds_files_in, release_of

ONLY_IF_UNPUBLISHED = "--force is for an old release that was never published."
NOBODY_CAN_TELL = "so nobody can tell whether a new release would give anyone away."


@dataclass(frozen=True)
class Guard:
    """Compares one new release with the earlier ones, and puts it on record."""

    data: TrainingData
    release: Published
    out: Path
    record_file: Path | None  # None for simulated sessions, which are nobody's
    folds_folders: tuple[Path, ...]
    force: bool

    def check(self) -> None:
        """Refuses what would reveal someone, and writes nothing."""
        if self.data.mixed and not self.force:
            raise InputError(
                f"{self.data.path} mixes real sessions with simulated ones, whose ids start with "
                f"{SIMULATED_PREFIX}.",
                "Anyone can make those again and subtract them, so they hide nobody.",
                "Remove them. --force is for a release that will never be published.",
            )
        record = read_record(self.record_file) if self.record_file else Record()
        self._add_older_releases(record)
        self._refuse_to_reveal(record, self._members(record))

    def record_folds(self, folds_file: Path) -> None:
        """Or the folds file of a training that was stopped would later be taken for an older release's."""
        if self.record_file:
            with changing_record(self.record_file) as record:
                self._add_older_releases(record)
                record.folds_files = sorted({*record.folds_files, _text(folds_file.name)})

    def record_release(self) -> None:
        """Checks again first, since another training may have finished meanwhile."""
        if self.record_file:
            with changing_record(self.record_file) as record:
                members = self._members(record)
                self._refuse_to_reveal(record, members)
                if record.members_of(self.release) is None:
                    name = f"the release that was written to {_text(self.out)} on {date.today()}"
                    record.releases[self.release.digest()] = Counted(name, members)

    def _members(self, record: Record) -> Members:
        return Members.of(self.data.discrete, self.data.targets, record.fingerprint_key)

    def _refuse_to_reveal(self, record: Record, members: Members) -> None:
        for earlier in () if self.force else record.releases.values():
            if few := earlier.few_changed(members, self.release):
                doubt = " That is an estimate, and too near the limit." if few.is_near_limit else ""
                raise InputError(
                    f"{earlier.name} differs from this one only by {few.words}.{doubt}",
                    "Anyone who has both could subtract their grids, and read those people's gender, age "
                    "and mood.",
                    f"Wait until at least {FEWEST_SESSIONS} sessions have changed, with none or at least "
                    f"{FEWEST_OF_A_GENDER} of each gender. {ONLY_IF_UNPUBLISHED}",
                )

    def _add_older_releases(self, record: Record) -> None:
        """Those that the record lacks: the one to be replaced, and any that left a folds file."""
        excused = [InputError] if self.force else []
        with suppress(*excused):
            if replaced := self._replaced_release():
                record.add_older(f"the release in {_text(self.out)}", replaced)
        for path in folds_files_in(self.folds_folders) if self.record_file else ():
            if path.name not in record.folds_files:
                with suppress(*excused):
                    record.add_older(f"the release that left {path.name}", _release_that_left(path))
                    record.folds_files.append(path.name)

    def _replaced_release(self) -> Published | None:
        try:
            release = read_release(self.out)
        except InputError:
            return None  # there is none, or writing there will be refused
        training = release.manifest.get("training")
        if training and training.get("mixed"):
            raise InputError(
                f"the release in {self.out} mixes real sessions with simulated ones, {NOBODY_CAN_TELL}",
                ONLY_IF_UNPUBLISHED,
            )
        if not training or (training.get("simulated") and self.data.simulated):
            return None
        try:
            return Published(read_grids(release.read(JSON_FILE)), int(training["sessions"]["usable"]))
        except (InputError, LookupError, TypeError, ValueError):
            raise InputError(
                f"the release in {self.out} has lost its grids or its record of them, {NOBODY_CAN_TELL}",
                f"Restore it. {ONLY_IF_UNPUBLISHED}",
            ) from None


def _release_that_left(folds_file: Path) -> Published:
    if release := release_of(folds_file):
        return release
    raise InputError(
        f"{folds_file} is from an earlier release, but cannot be read, {NOBODY_CAN_TELL}",
        f"Restore it. {ONLY_IF_UNPUBLISHED}",
    )


def _text(path: Path | str) -> str:
    """A file's name may have bytes that JSON cannot hold."""
    return str(path).encode(errors="replace").decode()
