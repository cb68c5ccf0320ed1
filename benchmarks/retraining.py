"""How `audit diff` judges training again on real tables: python -m benchmarks.retraining [--trials N]"""

import argparse
import itertools
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
from sklearn import datasets
from statsmodels import datasets as surveys

import audit
from tests.campaign.versions import LIBRARIES, learner


def _of_scikit_learn(load):
    features, labels = load(return_X_y=True, as_frame=True)
    return features.assign(y=labels)


def _of_statsmodels(name, target, is_class=False):
    frame = getattr(surveys, name).load_pandas().data
    labels = frame.pop(target)
    return frame.assign(y=(labels > 0).astype(int) if is_class else labels)


# Each with whether its label is a class.
TABLES = {
    "breast cancer": (lambda: _of_scikit_learn(datasets.load_breast_cancer), True),
    "diabetes": (lambda: _of_scikit_learn(datasets.load_diabetes), False),
    "digits": (lambda: _of_scikit_learn(datasets.load_digits), True),
    "votes": (lambda: _of_statsmodels("anes96", "vote", True), True),
    "affairs": (lambda: _of_statsmodels("fair", "affairs", True), True),
    "years married": (lambda: _of_statsmodels("fair", "yrs_married"), False),
    "visits to a doctor": (lambda: _of_statsmodels("randhie", "mdvis", True), True),
}


def trial(table, library, seed):
    """What the gate says of another seed, of half the labels shuffled, and of a planted segment."""
    load, is_class = TABLES[table]
    frame, random = load().sample(frac=1, random_state=seed), np.random.default_rng(seed)
    training, test = frame[: len(frame) // 2], frame[len(frame) // 2 :]
    features, labels = training.drop(columns="y"), training["y"].to_numpy()
    noisy = np.where(random.random(len(labels)) < 0.5, random.permutation(labels), labels)
    old, again, worse = (
        learner(library, seed * 3 + at, is_class).fit(features, its)
        for at, its in enumerate((labels, labels, noisy))
    )
    retrained = audit.diff(old, again, rows=test, target="y")
    found = {
        "trials": 1,
        "fails": retrained.verdict != "pass",
        "warns": any(result.status == "warn" for result in retrained.results),
        "segment": bool(retrained.changes.segments),
        "noise fails": audit.diff(old, worse, rows=test, target="y").verdict == "fail",
    }
    return Counter(found | {"named": _names_a_planted_segment(old, again, test, random)})


def _names_a_planted_segment(old, again, test, random):
    """In the top quarter of one column, the new version gets the old one's predictions turned round."""
    rows = test.drop(columns="y")
    column = random.choice(
        [name for name in rows if 0.15 < (rows[name] > rows[name].quantile(0.75)).mean() < 0.3]
    )
    before, after = (
        getattr(model, "predict_proba", model.predict)(rows).astype(float) for model in (old, again)
    )
    turned = np.roll(before, 1, axis=1) if before.ndim == 2 else before.max() + before.min() - before
    inside = (rows[column] > rows[column].quantile(0.75)).to_numpy()
    after[inside] = turned[inside]
    segments = audit.diff(before, after, rows=test, target="y").changes.segments
    return bool(segments) and f"{column} >" in segments[0].condition


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=10, help="for each table and library")
    seeds, total = range(parser.parse_args().trials), Counter()
    keys = ("trials", "fails", "warns", "segment", "noise fails", "named")
    print(
        "| Table | Trials | Another seed fails | It warns | It names a segment | Half the labels shuffled "
        "fails | "
        f"A planted segment is named |\n{'|---' * 7}|"
    )
    with ProcessPoolExecutor() as pool:
        for table in TABLES:
            cases = zip(*itertools.product([table], LIBRARIES, seeds), strict=True)
            total += (counts := sum(pool.map(trial, *cases), Counter()))
            print(f"| {table} | {' | '.join(str(counts[key]) for key in keys)} |", flush=True)
    print(f"| **All** | {' | '.join(str(total[key]) for key in keys)} |")


if __name__ == "__main__":
    main()
