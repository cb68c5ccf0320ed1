"""What the export check was given: a folder or one artifact, and each model with the user's rows for it."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from audit.artifacts import folder as names
from audit.artifacts import kinds
from audit.artifacts.artifact import TreeArtifact
from audit.artifacts.comparison import Comparison
from audit.artifacts.folder import Folder
from audit.artifacts.javascript.imports import with_imports
from audit.artifacts.javascript.page import Page
from audit.artifacts.tree_file import TreeFile
from audit.artifacts.twins import are_twins, as_twins
from audit.artifacts.user_data import ROWS, SERVED_ROWS, UserData, by_model, user_data
from audit.artifacts.walked_trees import WalkedTrees
from audit.checks.rule import Context
from audit.diagnosis.raw_rows import in_raw_values
from audit.errors import UsageError
from audit.io.python_code import Imported
from audit.io.source import Source
from audit.io.workspace import Workspace
from audit.models.libraries import holds_a_pickle, open_any_file, open_file, open_fitted
from audit.models.pipeline.model import PipelineModel
from audit.models.reference import ReferenceModel
from audit.once import once
from audit.options.declared import CheckOptions
from audit.report.findings import Finding
from audit.report.observations import Measurement, NotRun, Unavailable
from audit.report.results import ModelFacts, Replayed, Report
from audit.trees.contract import COLORPOLY, COLORPOLY_FIRST, OTHER_EXPORTERS, Contract

TOP_COLUMNS = 10


class ExportContext(Context):
    """The models of one folder, file or function. `models` has each beside its artifact, by name."""

    def __init__(
        self, workspace: Workspace, subject: Folder | Path | Imported, options: CheckOptions
    ) -> None:
        super().__init__(workspace, subject if isinstance(subject, Folder) else None)
        self.options = options
        self._names = subject.require_models() if isinstance(subject, Folder) else [kinds.name_of(subject)]
        self.models = {name: self._open(name, subject) for name in self._names}

    def tree_files(self) -> list[TreeFile]:
        return [one.artifact for one in self.models.values() if isinstance(one.artifact, TreeFile)]

    def walkers(self) -> dict[Source, Contract]:
        """Each walker with its contract. A folder's own are what ships, so --walker never replaces them."""
        walkers = {}
        if self.has_folder:
            folder = self.folder()
            script, module = folder.file(names.WALKER), folder.file(names.MODULE_WALKER)
            if script.exists or folder.is_release():
                walkers[script] = self._exporters_contract()
            if module.exists or folder.has_own_module():
                is_ours = folder.has_own_module() or folder.is_deployed()
                walkers[module] = COLORPOLY if is_ours else OTHER_EXPORTERS
            walkers = {file: contract for file, contract in walkers.items() if not folder.may_lack(file.name)}
        given = self.options.walker
        if given and given.resolve() not in [walker.path.resolve() for walker in walkers]:
            walkers[self.workspace.file(given, "replay.whole")] = OTHER_EXPORTERS
        return walkers

    def files_of(self, walker: Source) -> list[Source]:
        return with_imports(walker, self.workspace, self.folder().path if self.has_folder else None)

    def code_paths(self) -> list[Path]:
        """The paths of every artifact and walker, with all that they import. It hashes the imports."""
        files = [file for one in self.models.values() for file in one.artifact.files()]
        files += [file for walker in self.walkers() for file in self.files_of(walker)]
        for file in files:
            with suppress(Unavailable):
                file.content()
        return [file.path for file in files]

    def scorer_of(self, name: str) -> Comparison:
        """What gives a model's predictions in use: its first walker, or else its artifact."""
        return next(one for one in self.scorers() if one.name == name)

    @once
    def scorers(self) -> list[Comparison]:
        """Each model under each walker, or where there is none, by itself."""
        files, path = self.tree_files(), self.folder().path if self.has_folder else None
        pages = [
            Page(walker, contract, path, files, self.workspace, self.files_of(walker))
            for walker, contract in self.walkers().items()
        ]
        walked = [
            Comparison(WalkedTrees(file, page), self.models[file.name].data)
            for page in pages
            for file in files
        ]
        if are_twins(pages):
            return as_twins(walked[: len(files)], walked[len(files) :])
        return walked or list(self.models.values())

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        facts = []
        for comparison in self.models.values():
            with suppress(Unavailable):
                facts.append(_facts(comparison))
        return replace(
            report, heads=facts, replays=[one for one in measurements if isinstance(one, Replayed)]
        )

    def presented(self, finding: Finding, model: str | None) -> Finding:
        pipeline, example = self.models[model].model if model in self.models else None, finding.counterexample
        if example and isinstance(pipeline, PipelineModel):
            finding = replace(finding, counterexample=in_raw_values(example, pipeline.raw_columns()))
        return super().presented(finding, model)

    def _open(self, name: str, subject: Folder | Path | Imported) -> Comparison:
        if isinstance(subject, Path):
            kind = kinds.kind_of(subject)
            kind.read_ahead(self.workspace.file(subject, kind.guard), self.workspace)
        model, data = self._model(name), self._user_data(name)
        model = model.with_rows(partial(data.read, ROWS)) if data.rows else model
        comparison = self._beside(model, subject, data)
        # A file does not say where its model stops, so the artifact decides.
        with suppress(Unavailable):
            if (rounds := model.rounds()) and not rounds.is_known and comparison.follows_the_other_ending():
                return self._beside(model.with_rounds(rounds.other), subject, data)
        return comparison

    def _beside(self, model: ReferenceModel, subject: Folder | Path | Imported, data: UserData) -> Comparison:
        if isinstance(subject, Folder):
            return kinds.open_trees(
                model, subject.file(model.name + names.TREES), self._exporters_contract(), data
            )
        kind = kinds.kind_of(subject)
        given = self.workspace.file(subject, kind.guard) if isinstance(subject, Path) else subject
        return kind.open(model, given, self.options, data)

    def _model(self, name: str) -> ReferenceModel:
        booster, trusted = (
            by_model(given, self._names).get(name) for given in (self.options.boosters, self.options.model)
        )
        if booster is not None and trusted is not None:
            raise UsageError(f"{name} has both a --booster and a --model; give it one")
        if isinstance(booster, Path) and holds_a_pickle(booster):
            raise UsageError(
                f"{booster} is a pickle, and --booster never loads one, since that runs its code. "
                "If you trust it, pass it as --model"
            )
        if isinstance(given := booster if trusted is None else trusted, Path):
            source = self.workspace.file(given, "structure.booster")
        elif given is not None:
            return open_fitted(name, given, self.workspace)
        elif self.has_folder:
            source = self.folder().file(names.booster_file(name))
        else:
            raise UsageError(
                "the gate needs the model to compare with: pass --booster FILE, from save_model, or "
                "--model FILE"
            )
        flag = f"--booster {name}=FILE"
        reason = f"The gate needs the model behind {name}{names.TREES}, as save_model writes it. Pass {flag}."
        return (open_file if trusted is None else open_any_file)(
            name, source, self.workspace, NotRun(reason, needs=flag)
        )

    def _user_data(self, name: str) -> UserData:
        rows = {ROWS: self.options.rows, SERVED_ROWS: self.options.served_rows}
        return user_data(name, self._names, rows, self.options.target)

    def _exporters_contract(self) -> Contract:
        if self.folder().is_deployed():
            # With no manifest to say which walker it is, the script must.
            script = self.folder().file(names.WALKER)
            with suppress(Unavailable):
                if script.exists and b"classify" not in script.content():
                    return COLORPOLY_FIRST
            return COLORPOLY
        if not self.folder().is_release():
            return OTHER_EXPORTERS
        return COLORPOLY if self.folder().has_own_module() else COLORPOLY_FIRST


def _facts(comparison: Comparison) -> ModelFacts:
    artifact, model, importance = comparison.artifact, comparison.model, {}
    if not model.has_trees():
        return ModelFacts(
            artifact.name, len(artifact.source.content()), model.signature().n_features, 0, 0, 0, []
        )
    forest = artifact.forest() if isinstance(artifact, TreeArtifact) else model.forest()
    with suppress(Unavailable):
        importance = model.importance()
    return ModelFacts(
        artifact.name,
        bytes=len(artifact.source.content()),
        columns=forest.n_features,
        trees=forest.n_trees,
        leaves=int((~forest.is_split).sum()),
        depth=int(forest.depths.max()),
        importance=sorted(importance.items(), key=lambda pair: -pair[1])[:TOP_COLUMNS],
    )
