"""A folder and the files given beside it, with the engines that run them."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, Self, TypeVar

from audit.child import Worker
from audit.engines import v8
from audit.errors import UsageError
from audit.evidence.head import BoosterFile, Head
from audit.evidence.loaded import Damaged, Lacking, Missing, Unclaimed, loaded
from audit.evidence.walker import WalkerFile
from audit.files.source import Source
from audit.model.lightgbm import oracle as lightgbm
from audit.release import folder as names
from audit.release.folder import Folder
from audit.report.results import Finding
from audit.settings import Settings, suggestion
from audit.survey.grid_files import Grids, read_grids_json, read_grids_npz
from audit.survey.training import Training

T = TypeVar("T")


class Evidence:
    def __init__(self, path: Path | None, settings: Settings, *, attesting: bool = False) -> None:
        """With no path there is only a folds file to examine."""
        _refuse_absent_files(settings)
        self.settings, self.attesting = settings, attesting
        self._folder = Folder(path) if path else None
        self.training = Training(self._folder, settings.sessions, settings.folds)
        self._given: dict[Path, Source] = {}
        self._derived: dict[object, Any] = {}
        self._lightgbm = Worker(lightgbm.HOST)
        self._v8 = [Worker(v8.HOST), Worker(v8.HOST)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for worker in (self._lightgbm, *self._v8):
            worker.close()

    def warm_up(self) -> None:
        """Let the engines import their libraries while the files are read."""
        self._lightgbm.start()
        self._v8[0].start()

    def derived(self, derive: Callable[..., T], *arguments: object) -> T:
        """Work that several rules share, done once."""
        key = (derive, arguments)
        if key not in self._derived:
            self._derived[key] = derive(self, *arguments)
        value: T = self._derived[key]
        return value

    @property
    def folder(self) -> Folder:
        if self._folder is None:
            raise Unclaimed("There is no release folder.")
        return self._folder

    @loaded
    def heads(self) -> list[Head]:
        found, settings = self.folder.head_names, self.settings
        if not found:
            raise UsageError(f"{self.folder.path} holds no models: there is no *{names.TREES} file in it")
        for name in (*settings.boosters, *settings.rows, *settings.served_rows):
            if name not in found:
                raise UsageError(f"{self.folder.path} has no head named {name}. {suggestion(name, found)}")
        return [self._head(name) for name in found]

    def _head(self, name: str) -> Head:
        given = self.settings.boosters.get(name)
        source = self._given_file(given) if given else self.folder.file(names.booster_file(name))
        booster = BoosterFile(source, self._lightgbm, f"{name} has no booster. Pass --booster {name}=FILE.")
        rows, served = self.settings.rows.get(name), self.settings.served_rows.get(name)
        return Head(name, self.folder.file(name + names.TREES), booster, self.folder.is_ours, rows, served)

    def head(self, name: str) -> Head:
        for head in self.heads:
            if head.name == name:
                return head
        raise Damaged(Finding(f"It records the training of {name}, but has no such head.", names.MANIFEST))

    @loaded
    def pass_one_boosters(self) -> dict[str, BoosterFile]:
        boosters = {}
        for head, entry in self.training.record["heads"].items():
            name = entry["pass_one_booster"]
            if not names.stays_inside(name):
                raise Damaged(
                    Finding(f"It puts {head}'s pass-one booster outside the folder.", names.MANIFEST)
                )
            boosters[head] = BoosterFile(self.folder.file(name), self._lightgbm, _undeployed(name))
        return boosters

    @loaded
    def walkers(self) -> list[WalkerFile]:
        """The folder's own walker is what ships, so --walker is run as well as it and never instead."""
        own, given = self.folder.file(names.WALKER), self.settings.walker
        sources = [(own, self.folder.is_ours)] if own.exists or self.folder.is_ours else []
        if given and not (own.exists and own.path.resolve() == given.resolve()):
            sources.append((self._given_file(given), False))
        if not sources:
            raise Missing(f"The folder has no {names.WALKER}. Pass --walker FILE.")
        return [WalkerFile(*source, worker) for source, worker in zip(sources, self._v8, strict=False)]

    @loaded
    def grid_sources(self) -> list[Source]:
        own = [self.folder.file(name) for name in (names.GRIDS_NPZ, names.GRIDS_JSON)]
        sources = own if self.folder.claims("grids") else [source for source in own if source.exists]
        if self.settings.grids:
            sources.append(self._given_file(self.settings.grids, "grids"))
        if not sources:
            raise Unclaimed("The folder has no bucket grids; --grids gives them.")
        return sources

    def grids(self, source: Source) -> Grids:
        with source.reading():
            is_json = source.path.suffix.lower() == ".json"
            return read_grids_json(source.document) if is_json else read_grids_npz(source.content)

    @property
    def verification(self) -> dict[str, Any]:
        self.training.record  # noqa: B018 (raises where no training is claimed)
        source = self.folder.file(names.VERIFICATION)
        if not source.exists:
            raise Missing(_undeployed(source.name))
        return source.document

    @loaded
    def baseline(self) -> "Evidence":
        if self.settings.baseline is None:
            raise Unclaimed("No --baseline was given.")
        return Evidence(self.settings.baseline, Settings())

    def inputs(self) -> list[Path]:
        paths = [*self.settings.files(), *self.training.recorded_paths()]
        if self._folder:
            listed = filter(names.stays_inside, self._folder.manifest_if_sound.get("files", ()))
            known = (*listed, *names.SCHEMAS, names.WALKER, names.GRIDS_NPZ)
            paths += [
                *(self._folder.path / name for name in known),
                *(head.trees.path for head in self.heads),
            ]
        return paths

    def files_read(self) -> list[Source]:
        sources = [*(self._folder.sources.values() if self._folder else ()), *self._given.values()]
        with suppress(Lacking):
            sources.append(self.training.folds_source)
        return [source for source in sources if source.was_read]

    def _given_file(self, path: Path, schema: str | None = None) -> Source:
        return self._given.setdefault(path, Source(str(path), path, schema=schema))


def _undeployed(name: str) -> str:
    return f"{name} is not here. Audit the release with its evidence/ folder."


def _refuse_absent_files(settings: Settings) -> None:
    for path in settings.files():
        if not path.is_file():
            raise UsageError(f"{path} is {'not a file' if path.exists() else 'not there'}")
    if settings.baseline and not settings.baseline.is_dir():
        raise UsageError(f"the baseline {settings.baseline} is not a folder")
    for name in settings.served_rows.keys() - settings.rows.keys():
        raise UsageError(f"--served-rows {name}=... needs --rows {name}=..., the same cases as trained on")
