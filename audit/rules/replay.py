from contextlib import suppress

import numpy as np
from msgspec.structs import replace

from audit.engines.v8 import PageModel
from audit.evidence import Evidence
from audit.evidence.head import Head
from audit.evidence.loaded import Lacking, Missing, Unclaimed
from audit.evidence.walker import WalkerFile
from audit.model import walk
from audit.model.forest import Bools, Floats
from audit.model.probes import Probes, probe_batches, splits_above
from audit.model.random_rows import excused_cells, whole_rows
from audit.release.folder import VERIFICATION
from audit.report.results import Finding, Replayed, json_number
from audit.report.rule import Established, Observations
from audit.report.words import ROWS_LISTED, count, some
from audit.rules.ahead import one_ahead
from audit.rules.mismatch import MEND_WALKER, mismatch
from audit.rules.page import must_be_exact, on_each_head
from audit.survey.batch import TOTALS, verification_rows

USER_ROWS_AT_ONCE = 2_000


def whole(evidence: Evidence) -> Observations:
    """The walker, in V8, gives LightGBM's exact raw score on rows for the whole model.

    A few hundred rows are drawn from the model's own thresholds, with zeros, missing values and extremes; a
    trained release adds its verification batch. They catch a walker that adds in another order, stops early
    or confuses one head with another. A walker that throws, hangs, eats memory, changes its row or returns
    anything but a number fails.
    """

    def check(head: Head, walker: WalkerFile, model: PageModel) -> Observations:
        booster, oracle = head.booster.model.forest, head.booster.oracle
        rows = whole_rows(booster, exact_everywhere=must_be_exact(head, walker))
        rows = np.vstack([rows, *_recorded_rows(evidence, head)])
        expected, answers = oracle.raw_scores(rows), model.answers(rows)
        yield Replayed(head.name, "whole", len(rows), json_number(walk.max_delta(expected, answers.scores)))
        finding = mismatch(head, walker, rows, expected, answers)
        yield finding or Established(f"{head.name}: max|delta| = 0 on {count(len(rows), 'row')}.")
        # Our trees under another walker: parity.edges is silent, so the warning belongs here.
        if not finding and head.ours and not must_be_exact(head, walker):
            rows = whole_rows(booster, exact_everywhere=True)
            if finding := mismatch(head, walker, rows, oracle.raw_scores(rows), model.answers(rows)):
                message = f"{finding.message}\nOnly rows that hold NaN or -1e-35 differ."
                yield replace(finding, message=message, warning=True)

    return on_each_head(evidence, check)


def _recorded_rows(evidence: Evidence, head: Head) -> list[Floats]:
    """The verification batch, if it is sound; provenance.verification says when it is not."""
    with suppress(Lacking), evidence.folder.file(VERIFICATION).reading():
        batches = [verification_rows(evidence.verification, name) for name in TOTALS if name == head.name]
        return [rows for rows in batches if rows.shape[1] == head.export.n_features]
    return []


def leaves(evidence: Evidence) -> Observations:
    """The walker gives LightGBM's exact score at every reachable leaf, and on both sides of every split.

    Rows are generated from the booster: at each threshold, one double above it, and at zero and NaN wherever
    a split can see them. Each is scored through a model of its one tree, where no sum can hide an error. A
    mismatch counts only once the whole model shows it too in a fresh context, so a walker that caches, or
    that cannot run a one-tree model, is not accused.
    """

    def check(head: Head, walker: WalkerFile, model: PageModel) -> Observations:
        booster = head.booster.model.forest
        if head.export.n_trees != booster.n_trees:
            raise Missing(f"{head.name} has another number of trees than its booster; see parity.")
        n_rows, reached, reachable = 0, [], []
        for probes in one_ahead(probe_batches(booster, exact_everywhere=must_be_exact(head, walker))):
            pending = head.booster.oracle.start_tree_by_tree(probes.edits)
            actual, expected = model.tree_by_tree(probes.edits), pending.result()
            n_rows += len(expected)
            suspects = walk.differing(expected, actual)
            if suspects.any() and (confirmed := _confirm(head, walker, probes, suspects)):
                yield Replayed(head.name, "leaves", n_rows, json_number(confirmed[1]))
                yield confirmed[0]
                return
            classes = (np.searchsorted(booster.starts, probes.leaves, "right") - 1) % booster.n_classes
            landed = np.isclose(expected[probes.landings, classes], probes.outputs, 1e-12, 0, equal_nan=True)
            reachable.append(probes.leaves)
            reached.append(probes.leaves[landed])
        hit, possible = np.concatenate(reached), np.concatenate(reachable)
        splits = splits_above(booster, hit), splits_above(booster, possible)
        yield Replayed(head.name, "leaves", n_rows, 0.0, len(hit), len(possible), *splits)
        if len(hit) < len(possible):
            raise Missing(f"{head.name}: LightGBM reached only {len(hit):,} of {len(possible):,} leaves.")
        yield Established(
            f"{head.name}: max|delta| = 0 on {count(n_rows, 'row')}, reaching 100% of "
            f"{len(hit):,} reachable leaves and {count(splits[0], 'split')}."
        )

    return on_each_head(evidence, check)


def _confirm(head: Head, walker: WalkerFile, probes: Probes, suspects: Bools) -> tuple[Finding, float] | None:
    with walker.page() as page:
        model, done = page.add(head.trees.text, head.export), 0
        for tree, rows in probes.edits.dense(head.export.n_features):
            done += len(rows)
            if not suspects[done - len(rows) : done].any():
                continue
            expected, answers = head.booster.oracle.raw_scores(rows), model.answers(rows)
            if finding := mismatch(head, walker, rows, expected, answers):
                message = f"{finding.message}\nThe rows were made for tree {tree}; replay stopped there."
                return replace(finding, message=message), walk.max_delta(expected, answers.scores)
    return None


def rows(evidence: Evidence) -> Observations:
    """The walker gives LightGBM's exact raw score on your own rows.

    Pass --rows NAME=FILE: a .npy array, or CSV with the model's column names. Nothing is excused here, so NaN
    in your rows fails a walker that treats it differently. The report names your rows by position only.
    """

    def check(head: Head, walker: WalkerFile, model: PageModel) -> Observations:
        expected, actual = [], []
        for start in range(0, len(head.rows), USER_ROWS_AT_ONCE):
            block = head.rows[start : start + USER_ROWS_AT_ONCE]
            answers = model.answers(block)
            if answers.problem:
                # What the walker threw may quote the row.
                problem = "throws" if answers.problem[1].startswith("throws") else answers.problem[1]
                at = start + answers.problem[0]
                message = f"On your row {at} for {head.name}, TreeWalker.score {problem}."
                yield Finding(message, walker.source.name, rows=[at], fix=MEND_WALKER)
                return
            expected.append(head.booster.oracle.raw_scores(block))
            actual.append(answers.scores)
        yield from _compare_rows(head, np.vstack(expected), np.vstack(actual))

    given = [head for head in evidence.heads if head.rows_path]
    if not given:
        raise Unclaimed("No --rows were given.")
    return on_each_head(evidence, check, given)


def _compare_rows(head: Head, expected: Floats, actual: Floats) -> Observations:
    wrong, delta = np.flatnonzero(walk.differing(expected, actual)), walk.max_delta(expected, actual)
    yield Replayed(head.name, "rows", len(expected), json_number(delta))
    if not len(wrong):
        yield Established(f"{head.name}: max|delta| = 0 on your {count(len(expected), 'row')}.")
        return
    share = f"{len(wrong):,} of your {count(len(expected), 'row')}"
    message = f"{share} score differently, by up to {delta:.3g}: {some(wrong)}."
    fix = "Mend what parity and the other replay rules found."
    if excused_cells(head.booster.model.forest, head.rows[wrong]).any(axis=1).all():
        message += "\nEach holds NaN or -1.0000000180025095e-35, which LightGBM reads as 0."
        fix = "Export with `colorpoly export`, whose walker is exact there too."
    yield Finding(message, head.trees.name, rows=wrong[:ROWS_LISTED].tolist(), fix=fix)
