"""Whether each rule or family that the user requires was checked, for every model."""

from audit.report.ledger import Cell, Ledger, RuleInfo, models_of
from audit.wording import joined


def unmet(ledger: Ledger) -> dict[str, list[str]]:
    """Each required name that was not met, with sentences that say why and what to supply."""
    return {name: reasons for name in ledger.required if (reasons := _why_unmet(ledger, name))}


def _why_unmet(ledger: Ledger, name: str) -> list[str]:
    rules = [rule for rule in ledger.rules if name in (rule.name, rule.family)]
    if not rules:
        return ["This command has no such rules. Run the command that has them, or do not require them here."]
    if left_out := dict.fromkeys(
        cell.rule for cell in ledger.cells_of(*rules) if cell.status == "deselected"
    ):
        return [f"--select or --ignore leaves out {joined(left_out)}."]
    main = [rule for rule in rules if rule.is_main or rule.name == name]
    # Of several main rules one is enough, but each that ran must have run for every model.
    started = [rule for rule in main if any(cell.ran for cell in ledger.cells_of(rule))]
    sentences = [sentence for rule in started or main for sentence in _sentences(ledger, rule)]
    return sentences if started or len(main) == 1 else [*sentences, "One of these would be enough."]


def _sentences(ledger: Ledger, rule: RuleInfo) -> list[str]:
    cells = ledger.cells_of(rule)
    ran = [cell for cell in cells if cell.ran]
    cells_by_reason: dict[str, list[Cell]] = {}
    for cell in cells:
        is_model_missed = cell.model is not None and cell.model not in models_of(ran)
        if not ran or cell.is_gap or is_model_missed:
            cells_by_reason.setdefault(_reason(cell), []).append(cell)
    sentences = [
        f"{rule.name} did not run{f' for {joined(models_of(missed))}' if models_of(missed) else ''}. {reason}"
        for reason, missed in cells_by_reason.items()
    ]
    for part in dict.fromkeys(skip for cell in ran for skip in cell.skips if skip.topic and skip.needs):
        # A part that no model has was not asked for. One that only some have was.
        missed = [cell for cell in ran if part in cell.skips]
        if any(part.topic not in (skip.topic for skip in cell.skips) for cell in ran):
            sentences.append(
                f"{rule.name} did not check {part.topic} for {joined(models_of(missed))}. "
                f"It needs {part.needs}."
            )
    return sentences


def _reason(cell: Cell) -> str:
    """The reason of a skip that blocks says already what to do."""
    sentences = [
        skip.reason if skip.blocks or not skip.needs else f"{skip.reason} It needs {skip.needs}."
        for skip in cell.skips
    ]
    if not cell.is_gap:
        sentences.append("So it cannot be required here.")
    return " ".join(sentences)
