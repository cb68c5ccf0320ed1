"""Finding the earlier releases that a record lacks."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from colorpoly.buckets import read_grids
from colorpoly.buckets.disclosure import Published
from colorpoly.buckets.files import JSON_FILE
from colorpoly.errors import InputError
from colorpoly.release import Release, read_release
from colorpoly.release.record import RECORD_FILE, Record, read_record, record_beside
from colorpoly.training.data import TrainingData
from colorpoly.training.folds_file import folds_files_in, release_of

ONLY_IF_UNPUBLISHED = "--force is for an old release that was never published."
NOBODY_CAN_TELL = "so nobody can tell whether a new release would give anyone away."
MALFORMED = (InputError, LookupError, TypeError, ValueError)


@dataclass(frozen=True)
class EarlierReleases:
    data: TrainingData
    out: Path
    folds: Path | None
    force: bool

    def add_to(self, record: Record) -> None:
        """Adds the one in `out`. For real sessions, also those beside it and any that left a folds file."""
        excused = [InputError] if self.force else []
        if self.data.is_anyones:
            self._continue_another(record)
            for folder, release in self._releases_nearby().items():
                with suppress(*MALFORMED):
                    if not release.manifest["training"].get("simulated"):
                        record.add_older(f"the release in {as_text(folder)}", _published(release))
            sessions = self.data.path
            for path in folds_files_in(
                [sessions.parent, sessions.resolve().parent, *filter(None, [self.folds])]
            ):
                if path.name not in record.folds_files:
                    with suppress(*excused):
                        record.add_older(f"the release that left {path.name}", _release_that_left(path))
                        record.folds_files.append(path.name)
        with suppress(*excused):
            if replaced := self._replaced_release():
                record.add_older(f"the release in {as_text(self.out)}", replaced)

    def _continue_another(self, record: Record) -> None:
        """A new dump may be in a new folder. A new record then takes over from the nearest one."""
        usual = record_beside(self.data.path)
        if record.releases:
            if missing := read_record(usual).releases.keys() - record.releases.keys():
                raise InputError(
                    f"{usual} has {len(missing)} of the earlier releases, "
                    "which the record at --record lacks. "
                    "Leave out --record, or give it a new place"
                )
            return
        others = [usual]
        for folder, release in self._releases_nearby().items():
            with suppress(*MALFORMED):
                others.append(record_beside(folder / release.manifest["training"]["sessions"]["path"]))
        others += [folder / RECORD_FILE for folder in self.data.path.resolve().parents]
        if found := next((one for one in map(read_record, others) if one.releases), None):
            record.fingerprint_key, record.releases = found.fingerprint_key, found.releases
            record.folds_files += found.folds_files

    def _releases_nearby(self) -> dict[Path, Release]:
        """The one to be replaced comes first."""
        found = {}
        for folder in (self.out, *(path.parent for path in sorted(self.out.parent.glob("*/manifest.json")))):
            with suppress(InputError, OSError):
                found[folder] = read_release(folder)
        return found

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
            return _published(release)
        except MALFORMED:
            raise InputError(
                f"the release in {self.out} has lost its grids or its record of them, {NOBODY_CAN_TELL}",
                f"Restore it. {ONLY_IF_UNPUBLISHED}",
            ) from None


def _published(release: Release) -> Published:
    sessions = int(release.manifest["training"]["sessions"]["usable"])
    return Published(read_grids(release.read(JSON_FILE)), sessions)


def _release_that_left(folds_file: Path) -> Published:
    if release := release_of(folds_file):
        return release
    raise InputError(
        f"{folds_file} is from an earlier release, but cannot be read, {NOBODY_CAN_TELL}",
        f"Restore it. {ONLY_IF_UNPUBLISHED}",
    )


def as_text(path: Path | str) -> str:
    """A file's name may have bytes that JSON cannot hold."""
    return str(path).encode(errors="replace").decode()
