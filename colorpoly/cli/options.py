"""Arguments that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class EncodingChoice(StrEnum):
    CROSS_FIT = "cross-fit"
    IN_FOLD = "in-fold"


SessionsFile = Annotated[Path, typer.Argument(help="A sessions file: JSON or JSON Lines, in either layout.")]
ReleaseFolder = Annotated[Path, typer.Argument(help="A release made by `colorpoly train`.")]
Trees = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Trees in each model, instead of 800, 1,000 and 1,000.")
]
Encoding = Annotated[
    EncodingChoice, typer.Option(help="in-fold lets a row's own label into its totals; the gate fails it.")
]
MinAge = Annotated[int, typer.Option(metavar="N", help="The youngest age to train on.")]
MaxAge = Annotated[int, typer.Option(metavar="N", help="The oldest age to train on.")]
KeepRepeats = Annotated[
    bool, typer.Option("--keep-repeats", help="Keep surveys that were submitted twice; the gate fails this.")
]
Jobs = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Fits at once, instead of one for each core.")
]
Force = Annotated[
    bool, typer.Option("--force", help="Replace a file that is not an earlier output of this kind.")
]
