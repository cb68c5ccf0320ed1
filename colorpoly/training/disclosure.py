"""A new release must not differ from any earlier one by only a few people."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from colorpoly.buckets.disclosure import FEWEST_OF_A_GENDER, FEWEST_SESSIONS, Members, Published
from colorpoly.errors import InputError
from colorpoly.release.record import Counted, Record, changing_record, read_record
from colorpoly.sessions.table import SIMULATED_PREFIX
from colorpoly.training.data import TrainingData
from colorpoly.training.earlier import EarlierReleases, as_text


@dataclass(frozen=True)
class Recorded:
    is_first: bool  # there was no earlier release to compare it with
    forced: list[str]  # a sentence for each that it is too near


@dataclass(frozen=True)
class Guard:
    """Compares one new release with the earlier ones, and puts it on record."""

    data: TrainingData
    release: Published
    earlier: EarlierReleases
    record_file: Path | None  # None for simulated sessions, which are nobody's

    def check(self) -> None:
        """Refuses what would reveal someone, and writes nothing."""
        if self.data.mixed and not self.earlier.force:
            raise InputError(
                f"{self.data.path} mixes real sessions with simulated ones, whose ids start with "
                f"{SIMULATED_PREFIX}.",
                "Anyone can make those again and subtract them, so they hide nobody.",
                "Remove them. --force is for a release that will never be published.",
            )
        record = read_record(self.record_file) if self.record_file else Record()
        self.earlier.add_to(record)
        self._refuse_to_reveal(record)

    def record_folds(self, folds_file: Path) -> None:
        """Or the folds file of a training that was stopped would later be taken for an older release's."""
        if self.record_file:
            with changing_record(self.record_file) as record:
                self.earlier.add_to(record)
                record.folds_files = sorted({*record.folds_files, as_text(folds_file.name)})

    @contextmanager
    def recording(self) -> Iterator[Recorded | None]:
        """The block writes the release. That goes on record first, so that a crash cannot leave it out."""
        if not self.record_file:
            yield None
            return
        digest = self.release.digest()
        with changing_record(self.record_file) as record:
            # Another training may have finished since the first check.
            recorded = Recorded(not record.releases, self._refuse_to_reveal(record))
            is_new = digest not in record.releases
            if record.members_of(self.release) is None:
                place, when = as_text(self.earlier.out), f"{datetime.now():%Y-%m-%d at %H:%M}"
                name = f"the release of {self.release.sessions:,} sessions that went to {place} on {when}"
                record.releases[digest] = Counted(name, self._members(record))
        try:
            yield recorded
        except InputError:
            if is_new:
                with suppress(InputError), changing_record(self.record_file) as record:
                    record.releases.pop(digest, None)
            raise

    def _members(self, record: Record) -> Members:
        return Members.of(self.data.discrete, self.data.targets, record.fingerprint_key)

    def _refuse_to_reveal(self, record: Record) -> list[str]:
        """Names every release that is too near, since one that was never published must not hide another."""
        members = self._members(record)
        too_near = [
            f"{earlier.name} differs from this one only by {few.words}"
            + (", an estimate that is too near the limit." if few.is_near_limit else ".")
            for earlier in record.releases.values()
            if (few := earlier.few_changed(members, self.release))
        ]
        if too_near and not self.earlier.force:
            raise InputError(
                *too_near,
                "Anyone who has both could subtract their grids, and read those people's gender, "
                "age and mood.",
                f"Wait until at least {FEWEST_SESSIONS} sessions have changed, with none or at least "
                f"{FEWEST_OF_A_GENDER} of each gender. Use --force only if every release above was never "
                "published.",
            )
        return too_near
