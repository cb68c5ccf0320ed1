"""What a rule is, and the context that it runs in."""

import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from audit.artifacts.folder import Folder
from audit.io.workspace import Workspace
from audit.report.families import FAMILIES, family_of
from audit.report.findings import Finding
from audit.report.ledger import RuleInfo
from audit.report.observations import Measurement, NotApplicable, Observations, Unavailable
from audit.report.results import Report


class Context:
    """What one check was given. It loads each thing when a rule first asks, or raises why it cannot."""

    def __init__(self, workspace: Workspace, folder: Folder | None = None) -> None:
        self.workspace, self._folder, self.has_folder = workspace, folder, folder is not None

    def folder(self) -> Folder:
        if self._folder is None:
            raise NotApplicable("There is no release folder.")
        return self._folder

    def claims(self, what: str) -> bool:
        return self._folder is not None and self._folder.claims(what)

    def presented(self, finding: Finding, model: str | None) -> Finding:
        """A finding about that model, with what only the context can add for its reader."""
        return self.workspace.with_line(finding)

    def add_sections(self, report: Report, measurements: list[Measurement]) -> Report:
        """Adds what a reviewer sees beside this check's results. What cannot be loaded is left out."""
        return report


class Subject:
    """One thing that a rule checks, which gets one cell of the ledger. The rule is called with `arguments`.

    With `skip`, it is only listed, for that reason. Subjects in one `lane` share a thread of their own.
    """

    def __init__(
        self,
        *arguments: Any,
        model: str | None = None,
        file: str | None = None,
        skip: Unavailable | None = None,
        lane: object = None,
    ) -> None:
        self.arguments, self.model, self.file, self.skip, self.lane = arguments, model, file, skip, lane


@dataclass(frozen=True)
class Rule:
    """A generator that checks one thing. Its docstring's first line is its claim, and the rest its help."""

    check: Callable[..., Observations]
    name: str
    title: str
    topic: str
    # From the context to the subjects.
    each: Callable[[Any], Iterable[Subject]] = lambda context: [Subject(context)]
    # Raises if the rule does not apply to a subject. It must be quick: it runs even if the rule is left out.
    needs: Callable[..., object] = lambda *_: None
    is_main: bool = False
    runs_code: bool = False
    # Slow work for one subject that runs none of the audited code, and so may start at once.
    prepare: Callable[..., object] | None = None
    # The causes that a waiver excuses only if it names the cause or the file.
    grave: tuple[str, ...] = ()
    # From the context to its part of the verdict's line, if that is not its family's.
    area: Callable[[Any], str | None] | None = None

    @property
    def family(self) -> str:
        return family_of(self.name)

    @property
    def claim(self) -> str:
        return (inspect.getdoc(self.check) or self.title).partition("\n")[0]

    @property
    def help(self) -> str:
        paragraphs = (inspect.getdoc(self.check) or "").split("\n\n")[1:]
        return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)

    def info(self, context: Context) -> RuleInfo:
        area = self.area(context) if self.area else FAMILIES[self.family].area
        return RuleInfo(
            self.name, self.title, self.claim, self.help, self.topic, area, self.is_main, self.runs_code
        )


def rule(name: str, title: str, **more: Any) -> Callable[[Callable[..., Observations]], Rule]:
    """Makes a function a rule. The keywords are the other fields of `Rule`."""
    return lambda check: Rule(check, name, title, **more)


def rules_in(*modules: ModuleType) -> list[Rule]:
    return [value for module in modules for value in vars(module).values() if isinstance(value, Rule)]
