"""Handlers for the calls that fit, transform, predict and score."""

import copy
import inspect
import numbers
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np

from audit.arrays import Ints
from audit.checks.leakage.script.records import FEWEST_ROWS, Fit, Key, Labels, Prediction, Score, Step, known
from audit.checks.leakage.script.tracer.cells import digest_of, is_table, is_table_or_list
from audit.checks.leakage.script.tracer.data_calls import best_known, length, take, whole_path
from audit.checks.leakage.script.tracer.hooks import Call
from audit.checks.leakage.script.tracer.label_site import find_site, label_values
from audit.checks.leakage.script.tracer.statements import FITTED_BY

if TYPE_CHECKING:
    from audit.checks.leakage.script.tracer.run import Run

# On a library's own container, its features and labels. On a transformer, the key of its fit.
CONTENTS, STEP = "_audit_contents", "_audit_step"
# A loop's later turns are recorded, but not in the detail that an experiment needs.
TURNS_IN_DETAIL = 3
EARLIER_MODELS = ("init_model", "xgb_model")
# Each library's name for the rounds that early stopping kept.
ROUNDS = ("tree_count_", "best_iteration_", "best_iteration", "n_iter_")


def keep_contents(run: "Run", call: Call) -> Any:
    """For the constructor of a Dataset, DMatrix or Pool."""
    call.proceed()
    given = call.argument(1, "data"), call.argument(2, "label")
    for table in filter(is_table_or_list, given):
        run.see(table)
    vars(call.arguments[0])[CONTENTS] = given


def fit(run: "Run", call: Call) -> Any:
    model = call.arguments[0]
    features, labels = _unpacked(call.argument(1, "X", "raw_documents"), call.argument(2, "y"))
    if not is_table_or_list(features):
        if hasattr(model, "predict") and hasattr(features, "shape") and length(features) >= FEWEST_ROWS:
            run.note_gap(
                f"{type(model).__name__} is given a {_kind_of(features)}, which the gate cannot follow."
            )
        return call.proceed()
    if labels is None or call.name != "fit" or not hasattr(model, "predict"):
        return _fit_step(run, call, features, labels)
    is_search = hasattr(model, "refit") and hasattr(model, "cv")
    fold = _one_fold(model, model.estimator, model.cv, features, labels, call) if is_search else None
    event = _fit_event(run, call, type(model).__name__, settings_of(model), features, labels, fold)
    if getattr(model, "warm_start", False):
        _go_on_from(run, event, vars(model).get(FITTED_BY))
    if (fitted := _once(run, call, event)) is not model:
        _become(model, fitted)
    if is_search:
        event.chosen = {name: repr(value) for name, value in getattr(model, "best_params_", {}).items()}
    for part in (model, getattr(model, "best_estimator_", model)):
        for one in (part, getattr(part, "steps", [(None, part)])[-1][1]):
            vars(one)[FITTED_BY] = event.key
    if hasattr(model, "transform"):
        vars(model)[STEP] = run.record(
            Step(run.key("step"), event.name, run.trace.versions[event.features].rows)
        )
    return model


def train(run: "Run", call: Call) -> Any:
    """For a boosting library's own train and cv. Their order of arguments differs."""
    given = [*call.arguments, *call.keywords.values()]
    features, labels = _unpacked(next(one for one in given if CONTENTS in getattr(one, "__dict__", ())), None)
    settings = {name: repr(value) for one in given if isinstance(one, dict) for name, value in one.items()}
    settings |= {str(at): repr(one) for at, one in enumerate(given) if isinstance(one, int)}
    fold = _every_fifth(length(features)) if call.name == "cv" else None
    name = f"{call.function.__module__.partition('.')[0]}.{call.name}"
    result = _once(run, call, event := _fit_event(run, call, name, settings, features, labels, fold))
    if fold is None:
        vars(result)[FITTED_BY] = event.key
    return result


def cross_validate(run: "Run", call: Call) -> Any:
    model, features, labels = call.argument(0, "estimator"), call.argument(1, "X"), call.argument(2, "y")
    if not (is_table_or_list(features) and is_table_or_list(labels)):
        return call.proceed()
    if isinstance(folds := call.keywords.get("cv"), Iterator):
        call.keywords["cv"] = folds = list(folds)
    fold = _one_fold(None, model, folds, features, labels, call)
    event = _fit_event(run, call, call.name, settings_of(model), features, labels, fold)
    return _once(run, call, event)


def transform(run: "Run", call: Call) -> Any:
    given = call.argument(1, "X", "raw_documents", "y")
    version = run.see(given) if is_table_or_list(given) else None
    return _transformed(run, call.arguments[0], version, call.proceed())


def predict(run: "Run", call: Call) -> Any:
    model, (features, _) = call.arguments[0], _unpacked(call.argument(1, "X", "data"), None)
    handed = None
    if not run.is_users(call.caller):
        # A library that is handed the model, these rows and their labels scores it, as RocCurveDisplay does.
        if FITTED_BY in vars(model):
            handed = _labels_handed_over(run, call.caller, features)
        if handed is None:
            return call.proceed()
    if not is_table_or_list(features) or (STEP in vars(model) and FITTED_BY not in vars(model)):
        run.trace.has_tiny_test |= call.name == "score" and FITTED_BY in vars(model)
        return call.proceed()
    event = Prediction(run.key("prediction"), vars(model).get(FITTED_BY), run.see(features))
    run.keep_cells(event.features, event.key.number <= TURNS_IN_DETAIL)
    run.record(event)
    result = call.proceed()
    if call.name != "score":
        if is_table(result) and length(result) == length(features):
            made = run.tables.add(
                result, event.key.place, run.trace.versions[event.features].rows, [event.features]
            )
            event.digest, run.predicted[made] = digest_of(result), event
        if handed is not None:
            _record_score(run, "score", None, event, handed, (digest_of(handed), event.digest))
    elif is_table_or_list(labels := call.argument(2, "y")):
        event.digest = digest_of(model.predict(features)) if _watched_rows(run, event.fit) else 0
        _record_score(run, "score", result, event, labels, (digest_of(labels), event.digest))
    return result


def metric(run: "Run", call: Call) -> Any:
    given = call.argument(0, "y_true"), call.argument(1, "y_pred", "y_score", "y_proba", "y_prob")
    result = call.proceed()
    if not all(map(is_table_or_list, given)):
        run.trace.has_tiny_test = True
        return result
    digests = digest_of(given[0]), digest_of(given[1])
    made = [
        one
        for one in reversed(run.predictions)
        if len(run.trace.versions[one.features].hashes) == length(given[0])
    ]
    prediction = next((one for one in made if one.digest in digests), made[0] if made else None)
    is_swapped = prediction and prediction.digest == digests[0] != digests[1]
    _record_score(run, call.name, result, prediction, given[1 if is_swapped else 0], digests)
    return result


def save_model(run: "Run", call: Call) -> Any:
    """For a boosting library's own files, which it writes from C."""
    if len(call.arguments) < 2:
        return call.proceed()
    model, path, *others = call.arguments
    run.saved_models[whole_path(path)] = vars(model).get(FITTED_BY)
    call.arguments = model, str(run.stand_in.to_write(path)), *others
    return call.proceed()


def load_model(run: "Run", call: Call) -> Any:
    """For load_model, and for a constructor that takes a model_file."""
    if call.name == "load_model" and whole_path(path := call.argument(1)):
        call.arguments = call.arguments[0], str(run.stand_in.to_read(path)), *call.arguments[2:]
    elif whole_path(path := call.keywords.get("model_file")):
        call.keywords["model_file"] = str(run.stand_in.to_read(path))
    result = call.proceed()
    if key := run.saved_models.get(whole_path(path)):
        vars(call.arguments[0])[FITTED_BY] = key
    return result


def settings_of(model: Any) -> dict[str, str]:
    """Those that are plain values. Others would print with an address."""
    settings = model.get_params() if hasattr(model, "get_params") else {}
    plain = {
        name: value
        for name, value in settings.items()
        if isinstance(value, numbers.Number | str | tuple | None)
    }
    kinds = {name: type(value).__name__ for name, value in settings.items() if name not in plain}
    return {"": type(model).__name__} | kinds | {name: repr(value) for name, value in plain.items()}


def _fit_step(run: "Run", call: Call, features: Any, labels: Any) -> Any:
    step, version = call.arguments[0], run.see(features)
    if run.plan.taken_up and is_table_or_list(labels):
        run.see(labels)
    key, rows = run.key("step"), run.trace.versions[version].rows
    vars(step)[STEP] = run.record(event := Step(key, type(step).__name__, rows))
    if key in run.plan.repaired and rows is not None and run.plan.held_out is not None:
        kept = np.flatnonzero(~np.isin(rows, run.plan.held_out))
        step.fit(*(take(one, kept) for one in (features, labels) if one is not None))
        result = step if call.name == "fit" else step.transform(features)
    else:
        result = call.proceed()
    if labels is not None and key.number <= TURNS_IN_DETAIL:
        event.learnt = _digest_of_state(step)
    return _transformed(run, step, version, result)


def _digest_of_state(step: Any) -> int:
    import joblib

    hashes = []
    for value in vars(step).values():
        # A lambda cannot be hashed, and has learnt nothing.
        with suppress(Exception):
            hashes.append(joblib.hash(value))
    return zlib.crc32(repr(hashes).encode())


def _transformed(run: "Run", step: Any, version: int | None, result: Any) -> Any:
    if version is not None and is_table(result) and length(result) == len(run.trace.versions[version].hashes):
        run.tables.add(
            result, run.origin().place, run.trace.versions[version].rows, [version], vars(step).get(STEP)
        )
    return result


def _fit_event(
    run: "Run",
    call: Call,
    name: str,
    settings: dict[str, str],
    features: Any,
    labels: Any,
    fold: tuple[Ints, Ints] | None,
) -> Fit:
    key, versions = run.key("fit"), (run.see(features), run.see(labels))
    ours, theirs = (run.trace.versions[at] for at in versions)
    ours.rows = best_known([ours.rows, theirs.rows])
    theirs.rows = ours.rows if theirs.rows is None else theirs.rows
    run.keep_cells(versions[0], is_detailed := key.number <= TURNS_IN_DETAIL)
    others = [
        one
        for one in _tables_in([*call.arguments, *call.keywords.values()])
        if one is not features and one is not labels
    ]
    parts = (
        sorted(settings.items()),
        zlib.crc32(ours.hashes.data),
        zlib.crc32(theirs.hashes.data),
        [*map(digest_of, others)],
    )
    event = Fit(
        key,
        name,
        settings,
        versions[0],
        _labels(run, versions[1], is_detailed),
        zlib.crc32(repr(parts).encode()),
    )
    event.fold, event.watches_rows = fold, bool(others)
    for earlier in (call.keywords[name] for name in EARLIER_MODELS if call.keywords.get(name) is not None):
        known_as = getattr(earlier, "__dict__", {}).get(FITTED_BY) or run.saved_models.get(
            whole_path(earlier)
        )
        _go_on_from(run, event, known_as) if known_as else run.note_gap(
            "The gate did not see the earlier model being fitted."
        )
    run.record(event)
    return event


def _go_on_from(run: "Run", event: Fit, key: Key | None) -> None:
    if key and isinstance(earlier := run.trace.events.get(key), Fit):
        event.earlier_rows = np.union1d(
            known(run.trace.versions[earlier.features].rows), known(earlier.earlier_rows)
        )
        event.digest = zlib.crc32(repr((event.digest, earlier.digest)).encode())


def _once(run: "Run", call: Call, event: Fit) -> Any:
    """Fits, unless the first run did so with the same input."""
    version = run.trace.versions[event.features]
    shape = zlib.crc32(repr((version.names, version.width)).encode())
    digest = None if event.key in run.plan.not_fitted_again else event.digest
    # A fit that watches rows may also fill a dictionary of results.
    if not event.watches_rows and (kept := run.recording.same_result(event.key, digest, shape)):
        run.recording.restore_random(event.key)
        return kept[0]
    started, result = time.perf_counter(), call.proceed()
    run.recording.keep_result(event.key, event.digest, shape, result, time.perf_counter() - started)
    run.recording.restore_random(event.key)
    if event.watches_rows:
        model = getattr(result, "steps", [(None, result)])[-1][1]
        counts = (getattr(model, name, None) for name in ROUNDS)
        event.n_rounds = next((int(one) for one in counts if isinstance(one, numbers.Integral)), None)
    return result


def _become(model: Any, fitted: Any) -> None:
    """The script may have its own names for a pipeline's steps, so those objects must stay."""
    steps = getattr(model, "steps", [])
    for (_, ours), (_, theirs) in zip(steps, getattr(fitted, "steps", []), strict=True):
        if hasattr(ours, "fit"):
            _become(ours, theirs)
    vars(model).update(vars(fitted) | ({"steps": steps} if steps else {}))


def _labels(run: "Run", version: int, is_detailed: bool) -> Labels:
    site = (
        find_site(run.trace, run.tables.cells, version, run.target)
        if is_detailed and run.plan.is_first
        else None
    )
    return Labels(label_values(run.tables.cells[version]), run.trace.versions[version].rows, site)


def _record_score(
    run: "Run", name: str, result: Any, prediction: Prediction | None, labels: Any, digests: tuple[int, int]
) -> None:
    key, value = run.key("score"), float(result) if isinstance(result, numbers.Real) else None
    truth = _labels(run, run.see(labels), is_detailed=True) if key.number <= TURNS_IN_DETAIL else None
    run.record(Score(key, name, value, prediction.key if prediction else None, truth, digests))


def _labels_handed_over(run: "Run", frame: FrameType, features: Any) -> Any:
    """What the script gave a library beside these very features, if it has as many rows."""
    while frame.f_back and not run.is_users(frame.f_back):
        frame = frame.f_back
    names, more, keywords, values = inspect.getargvalues(frame)
    given = [*map(values.get, names), *values.get(more or "", ()), *values.get(keywords or "", {}).values()]
    tables = [one for one in given if is_table_or_list(one)]
    if not any(one is features for one in tables):
        return None
    return next((one for one in tables if one is not features and length(one) == length(features)), None)


def _watched_rows(run: "Run", key: Key | None) -> bool:
    return isinstance(event := run.trace.events.get(key) if key else None, Fit) and event.watches_rows


def _one_fold(
    search: Any, model: Any, folds: Any, features: Any, labels: Any, call: Call
) -> tuple[Ints, Ints]:
    """The last fold of a copy of the splitter. The script's own must draw as if the gate were not there."""
    from sklearn.base import is_classifier
    from sklearn.model_selection import check_cv

    if isinstance(folds, Iterator):
        search.cv = folds = list(folds)
    state = np.random.get_state()
    # If the folds are wrong, the script's own call says so.
    with suppress(Exception):
        splitter = check_cv(copy.deepcopy(folds), labels, classifier=is_classifier(model))
        *_, (fitted, scored) = splitter.split(features, labels, call.keywords.get("groups"))
        if len(scored) >= FEWEST_ROWS:
            np.random.set_state(state)
            return np.asarray(fitted), np.asarray(scored)
    np.random.set_state(state)
    return _every_fifth(length(features))


def _every_fifth(n_rows: int) -> tuple[Ints, Ints]:
    """Where folds are tiny or unknown. Every row is held out in some fold."""
    return np.flatnonzero(np.arange(n_rows) % 5), np.arange(0, n_rows, 5)


def _unpacked(features: Any, labels: Any) -> tuple[Any, Any]:
    return vars(features)[CONTENTS] if CONTENTS in getattr(features, "__dict__", ()) else (features, labels)


def _tables_in(values: Any) -> Iterator[Any]:
    for value in values:
        if is_table(value):
            yield value
        elif CONTENTS in getattr(value, "__dict__", ()):
            yield from filter(is_table_or_list, vars(value)[CONTENTS])
        elif isinstance(value, list | tuple) and len(value) < FEWEST_ROWS:
            yield from _tables_in(value)


def _kind_of(table: Any) -> str:
    return f"{type(table).__module__.partition('.')[0]} {type(table).__name__}"
