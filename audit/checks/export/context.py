"""All that the gate was given: a folder or one artifact, the files beside it, and the engines to run them.

Everything is loaded when a rule first asks. Where it cannot be had, asking raises the reason.
"""

import shlex
from contextlib import ExitStack, closing
from pathlib import Path, PurePosixPath

from audit.artifacts import folder as names
from audit.artifacts.artifact import Artifact, Readable, UserData
from audit.artifacts.folder import Folder
from audit.artifacts.javascript.page import Page
from audit.artifacts.kinds import Lone, Terms, lone_artifact, name_of
from audit.artifacts.tree_file import TreeFile
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.leakage.folds import Fold, read_folds
from audit.errors import UsageError
from audit.io.source import InMemory, Source
from audit.models.lightgbm.oracle import Oracle
from audit.models.reference import Model
from audit.once import once
from audit.options.settings import Settings, suggestion
from audit.options.values import InPython
from audit.report.results import Finding
from audit.report.rule import Failed, NeedsPersonalData, NotApplicable, NotRun
from audit.trees.contract import COLORPOLY, COLORPOLY_FIRST, OTHER_EXPORTERS, Contract


class Evidence(ExitStack):
    """The subject is None for a folds file or an encoder. Use it in a `with`, which stops the engines."""

    def __init__(
        self,
        subject: Lone | None,
        settings: Settings,
        *,
        attesting: bool = False,
        in_python: InPython | None = None,
        terms: Terms | None = None,
    ) -> None:
        super().__init__()
        settings.refuse_absent_files()
        path = subject if isinstance(subject, Path) and subject.is_dir() else None
        if path and settings.baseline and path.resolve() == settings.baseline.resolve():
            raise UsageError(f"{path} is its own baseline; give --baseline a copy of the last release")
        self.settings, self.attesting = settings, attesting
        self._folder = Folder(path) if path else None
        self._in_python = in_python or InPython()
        self.rows = settings.rows | self._in_python.rows
        self.served_rows = settings.served_rows | self._in_python.served_rows
        self.has_folder = path is not None
        self._given: dict[Path, Source] = {}
        self.oracle = self.enter_context(closing(Oracle(takes_frames=bool(self.rows))))
        self.encoder: object = None
        self.subject, self._lone = subject, None
        if subject is not None and path is None:
            name = name_of(subject)
            self._require_names([name])
            given = self._model(name), self._user_data(name), terms or Terms()
            self._lone = lone_artifact(subject, self.given_file, *given, self)

    def folder(self) -> Folder:
        if self._folder is None:
            raise NotApplicable("There is no release folder.")
        return self._folder

    def claims(self, what: str) -> bool:
        return self._folder is not None and self._folder.claims(what)

    def given_file(self, path: Path, guard: str, name: str | None = None) -> Source:
        return self._given.setdefault(path, Source(name or str(path), path, guard))

    def require_models(self) -> None:
        if self._lone:
            return
        if not (found := self.folder().model_names()):
            raise UsageError(
                f"{self.subject} holds no models: there is no *{names.TREES} file in it. For another kind of "
                "file, name the file itself"
            )
        self._require_names(found)

    def _require_names(self, found: list[str]) -> None:
        settings = self.settings
        targets = [*self._in_python.target, *(settings.target if isinstance(settings.target, dict) else ())]
        for name in (*self._in_python.boosters, *settings.boosters, *self.rows, *self.served_rows, *targets):
            if name not in found:
                raise UsageError(f"there is no model named {name}. {suggestion(name, found)}")
        for name, served in self.served_rows.items():
            if name not in self.rows:
                raise UsageError(
                    f"--served-rows {name}=... needs --rows {name}=..., the same cases as trained on"
                )
            trained = self.rows[name]
            if served is trained or (
                isinstance(served, Path) and isinstance(trained, Path) and served.samefile(trained)
            ):
                raise UsageError(
                    f"{name}'s --rows and --served-rows are one and the same, so no skew could show"
                )
        if {*targets} - {*self.rows} or (settings.target and not self.rows):
            raise UsageError("--target needs --rows, the rows that it labels")

    @once
    def tree_files(self) -> list[TreeFile]:
        if isinstance(self._lone, TreeFile):
            return [self._lone]
        if self._lone:
            raise NotApplicable("This is for tree JSON.")
        return [
            TreeFile(
                name,
                self.folder().file(name + names.TREES),
                self._model(name),
                self._exporters_contract(),
                self._user_data(name),
            )
            for name in self.folder().model_names()
        ]

    def models(self) -> list[Artifact]:
        """One artifact for each model."""
        return [self._lone] if self._lone else [*self.tree_files()]

    def readable(self) -> list[Readable]:
        if not self.can_be_proved():
            raise NotApplicable("The gate cannot read the trees in it, so they are tested and not proved.")
        return [artifact for artifact in self.models() if isinstance(artifact, Readable)]

    def can_be_proved(self) -> bool:
        return isinstance(self._lone, Readable | None)

    def _model(self, name: str) -> Model:
        source: Source
        if fitted := self._in_python.boosters.get(name):
            source = InMemory(f"the booster given for {name}", fitted.text, "structure.booster")
        elif name in self.settings.boosters:
            source = self.given_file(self.settings.boosters[name], "structure.booster")
        elif self.has_folder:
            source = self.folder().file(names.booster_file(name))
        else:
            raise UsageError("the gate needs the model to compare with: pass --booster FILE, from save_model")
        absent = NotRun(
            f"The gate needs the LightGBM model behind {name}{names.TREES}, as save_model writes it. "
            f"Pass --booster {name}=FILE."
        )
        return Model(source, self.oracle, absent, fitted.labels if fitted else None)

    def _user_data(self, name: str) -> UserData:
        by_flag = {"--rows": self.rows, "--served-rows": self.served_rows}
        column = self.settings.target
        target = self._in_python.target.get(name, column if isinstance(column, str) else column.get(name))
        rows = {flag: given[name] for flag, given in by_flag.items() if name in given}
        return UserData(rows, target if rows else None)

    def has_given_boosters(self) -> bool:
        return bool(self.settings.boosters or self._in_python.boosters)

    def _exporters_contract(self) -> Contract:
        if not self.folder().is_release():
            return OTHER_EXPORTERS
        return COLORPOLY if self.folder().has_own_module() else COLORPOLY_FIRST

    def walkers(self) -> dict[Source, Contract]:
        """The folder's own walkers are what ships, so --walker is run as well and never instead."""
        given = self.settings.walker
        if self._lone:
            return {self.given_file(given, "replay.whole"): OTHER_EXPORTERS} if given else {}
        folder = self.folder()
        script, module = folder.file(names.WALKER), folder.file(names.MODULE_WALKER)
        walkers = {script: self._exporters_contract()} if script.exists or folder.is_release() else {}
        if folder.has_own_module():
            walkers[module] = COLORPOLY
        elif module.exists:
            walkers[module] = OTHER_EXPORTERS
        if given and given.resolve() not in [walker.path.resolve() for walker in walkers]:
            walkers[self.given_file(given, "replay.whole")] = OTHER_EXPORTERS
        return walkers

    @once
    def walked_trees(self) -> list[WalkedTrees]:
        """Each model under each walker."""
        files, path = self.tree_files(), self.folder().path if self.has_folder else None
        pages = [Page(walker, contract, path, files, self) for walker, contract in self.walkers().items()]
        if not pages:
            raise NotRun(f"There is no {names.WALKER} to run the trees with. Pass --walker FILE.")
        return [WalkedTrees(file, page) for page in pages for file in files]

    def runnable(self) -> list[Artifact]:
        if self._lone and not isinstance(self._lone, TreeFile):
            return [self._lone]
        return [*self.walked_trees()]

    def artifacts(self) -> list[Artifact]:
        """Each model under each walker, or if there is none, by itself."""
        return self.runnable() if self.walkers() else self.models()

    def needs(self, what: str) -> NeedsPersonalData:
        """The error for when the "sessions" or the "folds" of a trained release cannot be found."""
        name = PurePosixPath(self.folder().training_record()[what]["path"]).name
        wanted = (
            f"The gate needs {name}, the {what} file that this release was trained with. "
            f"Pass it with --{what}."
        )
        if self.attesting:
            return NeedsPersonalData(wanted)
        given = {"--sessions": self.settings.sessions, "--folds": self.settings.folds}
        flags = [f"{flag}={path}" for flag, path in given.items() if path]
        command = shlex.join(["audit", "check", str(self.subject), *flags, "--attest"])
        return NeedsPersonalData(
            f"{wanted} If it must stay on another machine, run this there and commit what it "
            f"writes: `{command}`"
        )

    def folds_file(self) -> Source:
        if self.settings.folds:
            return self.given_file(self.settings.folds, "leakage.overlap")
        if not self.claims("training"):
            raise NotApplicable("There is no folds file; --folds gives one.")
        if (path := self.folder().recorded_path("folds")) is None:
            raise self.needs("folds")
        return self.given_file(path, "leakage.overlap", self.folder().training_record()["folds"]["path"])

    @once
    def folds(self) -> dict[str, Fold]:
        """The folds that the manifest names, and no others: another release's would hide this one's leaks."""
        file = self.folds_file()
        if self.claims("training") and not file.text_has_hash(
            self.folder().training_record()["folds"]["sha256"]
        ):
            message = "is not the folds file that the manifest names: its hash differs."
            if self.settings.folds:
                raise NotRun(f"{file.name} {message} Pass the one that this release was trained with.")
            raise Failed(
                "provenance.folds", Finding(f"It {message}", file.name, fix="Restore it, or train again.")
            )
        with file.reading():
            return read_folds(file.validate("folds"))

    @once
    def baseline(self) -> "Evidence":
        if self.settings.baseline is None:
            raise NotApplicable("No --baseline was given.")
        baseline = Evidence(self.settings.baseline, Settings())
        baseline.oracle = self.oracle
        baseline.require_models()
        try:
            baseline.claims("training")
            for file in baseline.tree_files():
                file.forest()
        except Failed as damage:
            # A fault in the old release is not this one's.
            raise NotRun(
                f"The baseline's {damage.finding.file} cannot be used. {damage.finding.message}"
            ) from None
        return baseline

    def involves_survey(self) -> bool:
        if self.settings.grids or self.settings.folds:
            return True
        if not self.has_folder:
            return False
        files = map(self.folder().file, (names.GRIDS_NPZ, names.GRIDS_JSON))
        return any(file.exists for file in files) or self.lists_own_grids()

    def lists_own_grids(self) -> bool:
        return self.has_folder and "grids" in self.folder().manifest_if_sound().get("claims", ())

    def inputs(self) -> list[Path]:
        paths = [*self.settings.files(), *self._given]
        if self.settings.baseline:
            paths += Evidence(self.settings.baseline, Settings()).inputs()
        if folder := self._folder:
            listed = filter(names.stays_inside, folder.manifest_if_sound().get("files", ()))
            known = (*listed, *names.SCHEMAS, names.WALKER, names.MODULE_WALKER, names.GRIDS_NPZ)
            paths += [
                *(folder.path / name for name in known),
                *(file.source.path for file in self.tree_files()),
            ]
            paths += filter(None, map(folder.recorded_path, ("sessions", "folds")))
        return paths

    def files_read(self) -> list[Source]:
        own = self._folder.sources.values() if self._folder else ()
        return [source for source in (*own, *self._given.values()) if source.was_read]
