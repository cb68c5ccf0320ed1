"""Leaks in whole scripts and notebooks, run as they are."""

import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import psutil
import pytest

import audit
from audit.checks.leakage.script import runs
from audit.checks.leakage.script.records import Plan
from tests.campaign.script_faults import TWINS, Twins, write_tables
from tests.support.commands import run
from tests.support.helpers import causes, result

BY_NAME = {one.name: one for one in TWINS}
HONEST = "READ\nTAKE\nSPLIT\nTEST\n"
SCALED = "READ\nTAKE\nX = StandardScaler().fit_transform(X)\nSPLIT\nTEST\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "project").mkdir()
    monkeypatch.chdir(folder)
    write_tables(folder)
    return folder


def written(text):
    Path("train.py").write_text(text if text.startswith("import") else Twins("", "", text).script(True))
    return "train.py"


def check(text, *arguments, **options):
    return audit.check_script(written(text), arguments, **options)


def findings(report):
    return [finding for one in report.results for finding in one.findings]


def lacking(report):
    return " ".join(sentence for one in report.results if one.status == "not_run" for sentence in one.lacking)


@pytest.mark.sweep
@pytest.mark.parametrize("twins", TWINS, ids=lambda one: one.name)
def test_each_leak_is_found_at_its_line_and_its_twin_passes_with_no_warning(twins):
    leak, twin = (check(twins.script(leaks), **twins.options) for leaks in (True, False))
    assert leak.verdict == ("pass" if twins.only_warns else "fail")
    assert [one.line for one in findings(leak) if one.cause == twins.cause] == [twins.line_at_fault()]
    assert (twin.verdict, causes(twin)) == ("pass", [])


@pytest.mark.sweep
@pytest.mark.parametrize("twins", TWINS, ids=lambda one: one.name)
def test_a_traced_run_prints_what_an_untraced_one_does(twins):
    seeded = twins.script(True).replace("import pandas", "np.random.seed(1)\nimport pandas")
    script = Path(written(f"{seeded}print(np.random.rand())"))
    with closing(runs.Runs(script, [], None, 60, is_guarded=True)) as traced:
        assert traced.run(Plan(is_first=True)).error is None
        assert traced.output() == subprocess.check_output([sys.executable, script], text=True)


def test_the_score_without_the_leak_is_that_of_the_honest_script():
    select = "SelectKBest(k=30).fit({})"
    text = """
        from sklearn.feature_selection import SelectKBest
        READ
        X, y = np.sin(np.outer(df["age"].fillna(1) + df["size"] / 7, np.arange(1, 150))), df["sold"]
        X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
        selector = {}
        X_train, X_test = selector.transform(X_train), selector.transform(X_test)
        TEST
        """
    honest, leaky = (
        float(subprocess.check_output([sys.executable, written(text.format(select.format(rows)))]))
        for rows in ("X_train, y_train", "X, y")
    )
    (finding,) = findings(audit.check_script("train.py"))
    assert honest != leaky
    assert f"is {leaky:.3g} with the leak, and {honest:.3g} without" in finding.message


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("step", "found"),
    [("SelectKBest(lambda *rows: f_classif(*rows), k=1)", ["hold-out label"]), ("Normalizer()", [])],
    ids=["a selector", "a step that ignores them"],
)
def test_a_step_that_learns_from_the_test_labels_warns_though_no_feature_moves(step, found):
    text = f"""
        from sklearn.feature_selection import SelectKBest, f_classif
        from sklearn.preprocessing import Normalizer
        READ
        TAKE
        X = {step}.fit_transform(X, y)
        SPLIT
        TEST
        """
    report = check(text)
    assert (report.verdict, causes(report)) == ("pass", found)


@pytest.mark.sweep
@pytest.mark.parametrize("drawing", ["imshow(confusion_matrix(y_test, guess))", "scatter(y_test, guess)"])
def test_a_score_within_a_drawing_is_worked_out_in_every_run(drawing):
    text = "from matplotlib import pyplot\nfrom sklearn.metrics import confusion_matrix\n"
    text += SCALED.replace("TEST", "guess = LogisticRegression().fit(X_train, y_train).predict(X_test)\n")
    report = check(f"{text}print(accuracy_score(y_test, guess))\npyplot.{drawing}")
    assert (report.verdict, causes(report)) == ("pass", ["fitted on all rows"])


@pytest.mark.sweep
@pytest.mark.parametrize(
    "scoring",
    [
        "metrics.RocCurveDisplay.from_estimator(model, X_test, y_test)",
        "metrics.ConfusionMatrixDisplay.from_estimator(model, y=y_test, X=X_test[['price', 'size']])",
        "metrics.get_scorer('roc_auc')(model, X_test, y_test)",
        "inspection.permutation_importance(model, X_test, y_test, n_repeats=2)",
    ],
    ids=["a ROC curve", "a confusion matrix", "a scorer", "permutation importance"],
)
def test_a_library_that_scores_the_model_makes_a_test(scoring):
    text = f"""
        from sklearn import inspection, metrics
        READ
        TAKE
        SPLIT
        print(cross_val_score(model := LogisticRegression(), X_train, y_train))
        model.fit({{}})
        {scoring}
        inspection.partial_dependence(model, X_test, ["price"], grid_resolution=3)
        """
    leak, twin = check(text.format("X, y")), check(text.format("X_train, y_train"))
    assert (causes(leak), twin.verdict, causes(twin)) == (["trained on test rows"], "pass", [])


@pytest.mark.sweep
def test_a_learning_curve_is_cross_validation():
    text = "from sklearn.model_selection import learning_curve\n" + SCALED.partition("SPLIT")[0]
    report = check(f"{text}print(learning_curve(LogisticRegression(), X, y))")
    assert (report.verdict, causes(report)) == ("pass", ["fitted on all rows"])


def test_copies_that_chance_could_give_are_named_in_the_verdict():
    Path("sales.csv").write_text(
        "price,size,sold\n" + "".join(f"{at % 3},{at % 5},{at % 2}\n" for at in range(600))
    )
    report = check(HONEST)
    assert (causes(report), "as many copies as chance could give: 150 test rows" in report.scope) == (
        [],
        True,
    )


@pytest.mark.sweep
def test_a_leak_in_the_scripts_own_module_with_its_own_arguments():
    Path("steps.py").write_text("def centred(table):\n    table = table - table.mean()\n    return table\n")
    text = "from sys import argv\nfrom steps import centred\nREAD\nTAKE\n"
    text += "X = centred(X) if argv[1:] == ['--centre'] else X\nSPLIT\nTEST"
    done = run("audit", "leakage", written(text), "--json", "-", "--", "--centre")
    (finding,) = (one for each in json.loads(done.stdout)["results"] for one in each["findings"])
    assert (finding["file"], finding["line"]) == ("steps.py", 2)
    assert causes(audit.check_script("train.py")) == []


def test_a_notebook_with_magics_and_plots_is_marked_in_its_file():
    imports, body = Twins("", "", SCALED).script(True).split("df = ")
    cells = [
        ("markdown", "# Sales"),
        ("code", f"%matplotlib inline\n!pip install nothing\n{imports}import matplotlib.pyplot as plt"),
        ("code", "%%bash\nexit 1"),
        ("code", f"%%time\ndf = {body}left = (7\n  % 2)\ndf.price.hist()\nplt.show()\ndisplay(df)\ndf.head?"),
    ]
    notebook = {"cells": [{"cell_type": kind, "source": text.splitlines(True)} for kind, text in cells]}
    Path("notes").mkdir()
    Path("sales.csv").rename("notes/sales.csv")
    Path("notes/sales.ipynb").write_text(text := json.dumps(notebook, indent=1))
    done = run("audit", "leakage", "notes/sales.ipynb", "--sarif", "out.sarif")
    assert (done.returncode, "notes/sales.ipynb, cell 4, line 4" in done.stdout) == (0, True)
    (found,) = json.loads(Path("out.sarif").read_text())["runs"][0]["results"]
    assert (
        "fit_transform"
        in text.split("\n")[found["locations"][0]["physicalLocation"]["region"]["startLine"] - 1]
    )


def test_a_test_of_too_few_rows_is_incomplete_and_a_training_score_beside_it_is_no_leak():
    report = check(
        """import pandas as pd
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier
X, X_test, y, y_test = train_test_split(*load_iris(return_X_y=True), test_size=6)
model = DecisionTreeClassifier().fit(X, y)
print(model.score(X, y), model.score(X_test, y_test))
"""
    )
    assert (report.verdict, "eight or more rows" in lacking(report)) == ("incomplete", True)


def test_sets_of_features_that_are_compared_on_the_test_rows_warn():
    report = check(
        """import pandas as pd
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split
from sklearn.naive_bayes import GaussianNB
X, X_test, y, y_test = train_test_split(*load_wine(return_X_y=True))
for width in range(2, 7):
    print(GaussianNB().fit(X[:, :width], y).score(X_test[:, :width], y_test))
"""
    )
    assert [(one.cause, one.line, one.warning) for one in findings(report)] == [
        ("chosen on test rows", 7, True)
    ]


@pytest.mark.sweep
def test_a_file_for_each_side():
    lines = Path("sales.csv").read_text().splitlines(True)
    Path("a.csv").write_text("".join(lines[:450]))
    Path("b.csv").write_text("".join(lines[:1] + lines[450:]))
    text = """
        train, test = pd.read_csv("a.csv"), pd.read_csv("b.csv")
        both = pd.concat([train, test], ignore_index=True)
        both["rate"] = both.groupby("town")["{}"].transform("{}")
        train, test = both[: len(train)], both[len(train) :]
        print(Ridge().fit(train[["rate"]], train["sold"]).score(test[["rate"]], test["sold"]))
        """
    assert causes(check(text.format("sold", "mean"))) == ["hold-out label"]
    assert causes(check(text.replace('.groupby("town")', "").format("price", "abs"))) == []


def test_dropped_duplicates_that_other_labels_bring_back_are_no_leak_of_labels():
    Path("sales.csv").write_text((text := Path("sales.csv").read_text()) + text.partition("\n")[2])
    assert causes(check(SCALED.replace("TAKE", "df = df.drop_duplicates()\nTAKE"))) == ["fitted on all rows"]


def test_a_lag_may_read_earlier_test_labels_and_the_verdict_says_so():
    assert "earlier held-out labels" in check(BY_NAME["a window with its own label"].script(False)).scope


STOPPED_EARLY = """
    import catboost, lightgbm, xgboost
    DAYS
    {labels}
    df["lag"] = df["sold"].shift()
    old, last, new = df[1:250], df[250:300], df[300:]
    X, y, watched = old[["lag"]], old["sold"], [({rows}[["lag"]], {rows}["sold"])]
    model = {model}.fit(X, y, eval_set=watched)
    print(mean_absolute_error(new["sold"], model.predict(new[["lag"]])))
    """
BOOSTERS = [
    "lightgbm.LGBMRegressor(n_jobs=1, early_stopping_round=5)",
    "xgboost.XGBRegressor(n_jobs=1, learning_rate=0.1, early_stopping_rounds=5)",
    "catboost.CatBoostRegressor(60, 0.2, thread_count=1)",
]


@pytest.mark.sweep
@pytest.mark.parametrize("model", BOOSTERS, ids=lambda one: one.partition(".")[0])
def test_early_stopping_on_the_test_rows_fails_though_a_lag_moves_their_features(model):
    leak, twin = (check(STOPPED_EARLY.format(labels="", rows=rows, model=model)) for rows in ("new", "last"))
    assert (causes(leak), twin.verdict, causes(twin)) == (["tuned on test rows"], "pass", [])


@pytest.mark.sweep
def test_early_stopping_is_incomplete_if_the_labels_are_scaled_on_all_rows():
    text = STOPPED_EARLY.replace('df["sold"].shift()', 'df["price"]')
    report = check(text.format(labels='df["sold"] /= df["sold"].std()', rows="new", model=BOOSTERS[0]))
    assert (report.verdict, "which rows stop this fit" in lacking(report)) == ("incomplete", True)


TOTALS = """
    READ
    df = df.groupby("customer")[["price", "size", "sold"]].mean().round({"sold": 0})
    df["size"] = df.groupby(df["size"] // 9)["sold"].transform("mean")
    TAKE
    SPLIT
    TEST
    """
MADE_UP_ARRAYS = """
    from sklearn.feature_selection import SelectKBest
    X, y = np.random.rand(99, 50), np.arange(99) % 2
    X[y == 1] += 0.01
    {}
    SPLIT
    TEST
    """
SELECTED = "X = SelectKBest(k=5).fit_transform(X, y)"
RESAMPLED = "from imblearn import over_sampling; X, y = over_sampling.SMOTE().fit_resample(X, X[:, 0] > 0.8)"
READ_BACK = (
    "pd.DataFrame(X).assign(y=y).to_csv('made.csv', index=False); X = pd.read_csv('made.csv'); y = X.pop('y')"
)
MADE_UP_FRAME = """
    df = pd.DataFrame(dict(price=np.random.rand(99), size=np.random.rand(99), sold=np.arange(99) % 2))
    df.loc[df["sold"] == 1, "price"] *= 1.2
    TAKE
    SPLIT
    TEST
    """


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("text", "verdict", "found"),
    [
        (TOTALS, "fail", ["hold-out label"]),
        (MADE_UP_ARRAYS.format(SELECTED), "fail", ["hold-out label"]),
        (MADE_UP_ARRAYS.format(""), "incomplete", []),
        (MADE_UP_FRAME, "incomplete", ["own label"]),
        (MADE_UP_ARRAYS.format(f"{SELECTED}; {READ_BACK}"), "fail", ["hold-out label"]),
        (MADE_UP_ARRAYS.format(f"{RESAMPLED}; {READ_BACK}"), "fail", ["resampled before the split"]),
    ],
    ids=[
        "totals",
        "made-up arrays",
        "its honest twin",
        "what may only make up the data",
        "selected, saved and read back",
        "resampled, saved and read back",
    ],
)
def test_what_follows_the_place_where_the_rows_were_lost_is_checked(text, verdict, found):
    report = check(text)
    assert (report.verdict, causes(report)) == (verdict, found)


def test_a_made_up_file_counts_as_the_data_and_the_verdict_says_so():
    report = check(MADE_UP_ARRAYS.format(READ_BACK))
    assert (report.verdict, causes(report)) == ("pass", [])
    assert "without checking how the script makes made.csv" in report.scope


@pytest.mark.sweep
def test_a_plotly_figure_needs_neither_ipython_nor_a_browser():
    text = HONEST + "from plotly import graph_objects\ngraph_objects.Figure().show()"
    assert check(text, timeout=30).verdict == "pass"


def test_a_column_that_looks_like_a_group_is_named():
    assert check(HONEST).scope.endswith("try --groups customer")


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("X, y = np.random.rand(99, 2), np.arange(99) % 2\nSPLIT\nTEST", r"line 8: These rows come from"),
        (
            "READ\ndf = df.groupby('customer')[['price', 'size', 'sold']].mean().round({'sold': 0})\n"
            + HONEST[5:],
            r"line 8: The gate lost track",
        ),
        ("READ\nprint(df)", "no model being fitted"),
        (
            "READ\nfrom os import urandom\ndf['size'] = [*urandom(600)]\n" + HONEST[5:],
            "Two unchanged runs differ",
        ),
        (HONEST + "input()", "waits for input"),
        (HONEST + "from csv import reader\nlist(reader(open('sales.csv')))", "the csv module"),
        (
            "from subprocess import run\nrun(['cp', 'days.csv', 'b.csv'])\npd.read_csv('b.csv')\n" + HONEST,
            "written during the run",
        ),
        (
            HONEST + "from threading import Thread\n"
            "(other := Thread(target=lambda: Ridge().fit(X, y))).start(); other.join()",
            "another thread",
        ),
        (
            "from sqlite3 import connect\nREAD\ndf.to_sql('sales', base := connect(':memory:'))\n"
            "df = pd.read_sql('select * from sales', base)\n" + HONEST[5:],
            "through a database",
        ),
        (
            "df = pd.DataFrame(np.random.rand(99, 3).round(3), columns=['price', 'size', 'sold'])\n"
            "with open('made.csv', 'w') as file:\n    file.write(df.round({'sold': 0}).to_csv())\n"
            "df = pd.read_csv('made.csv')\n" + HONEST[5:],
            "written during the run",
        ),
    ],
    ids=[
        "made-up data",
        "totals",
        "no model",
        "not repeatable",
        "input",
        "csv",
        "another process",
        "a thread",
        "a database",
        "made-up data in a file",
    ],
)
def test_what_the_gate_cannot_follow_is_incomplete(text, said):
    report = check(text)
    assert (report.verdict, causes(report)) == ("incomplete", [])
    assert re.search(said, lacking(report))
    assert result(report, "script.label").status == "not_run"
    assert "labels" not in report.scope


@pytest.mark.sweep
@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("READ\ndf['twon']", "train.py, line 8: KeyError: 'twon'"),
        ("READ\nif", "line 8: SyntaxError"),
        ("raise SystemExit(3)", "exited with 3"),
        ("from os import abort\nabort()", "crashed"),
    ],
)
def test_a_script_that_fails_by_itself_gives_no_verdict(text, said):
    done = run("audit", "leakage", written(text))
    assert (done.returncode, said in done.stderr) == (2, True)


def contents(folder):
    return {path: (path.stat().st_mode, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


def test_the_users_files_stay_as_they_are(project):
    outside = project.parent
    for path in (project / "model.txt", outside / "model.txt", outside / "clean.csv"):
        path.write_text("precious")
    script = written(f"""
        from pathlib import Path
        import lightgbm
        READ
        df.to_csv("{outside}/clean.csv", index=False)
        df = pd.read_csv("{outside}/clean.csv")
        TAKE
        X = X - X.mean()
        SPLIT
        model = lightgbm.train({{"verbose": -1, "num_threads": 1}}, lightgbm.Dataset(X_train, y_train), 3)
        model.save_model("model.txt")
        model.save_model("{outside}/model.txt")
        Path("{outside}/new").mkdir()
        with open("{outside}/new/log.txt", "w") as file:
            file.write("made up")
        Path("sales.csv").unlink()
        assert [path.read_text() for path in Path("{outside}/new").glob("*")] == ["made up"]
        Path("{outside}/model.txt").chmod(0o400)
        Path("{outside}/clean.csv").rename("{outside}/moved.csv")
        from sqlite3 import connect
        connect("{outside}/runs.db").execute("create table runs (score)")
        print(roc_auc_score(y_test, model.predict(X_test)))
        """)
    before = contents(outside)
    report = audit.check_script(script)
    assert contents(outside) == before
    assert (causes(report), "without the write at train.py, line 24" in report.scope) == (
        ["fitted on all rows"],
        True,
    )


LEAVES_A_CHILD = """
    from subprocess import Popen
    from time import sleep
    Popen(["sleep", "{}"], start_new_session=True)
    sleep(1000)
    """


def sleepers(seconds):
    return [one for one in psutil.process_iter(["cmdline"]) if one.info["cmdline"] == ["sleep", seconds]]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return bool(condition())


@pytest.mark.sweep
def test_a_run_past_the_time_limit_is_incomplete_and_leaves_no_child():
    report = check(LEAVES_A_CHILD.format(seconds := f"1000.{os.getpid()}"), timeout=5)
    assert (report.verdict, "--timeout" in result(report, "script.overlap").lacking[0]) == (
        "incomplete",
        True,
    )
    assert not sleepers(seconds)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_no_child_outlives_the_gate(how, tmp_path):
    command = [
        sys.executable,
        "-m",
        "audit",
        "leakage",
        written(LEAVES_A_CHILD.format(seconds := f"2000.{os.getpid()}")),
    ]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path)}) as gate:
        assert wait_until(lambda: sleepers(seconds))
        gate.send_signal(how)
    assert wait_until(lambda: not sleepers(seconds))


def test_without_landlock_the_script_runs_only_with_the_flag(monkeypatch):
    monkeypatch.setattr(runs, "can_restrict", lambda: False)
    with pytest.raises(audit.UsageError, match="--unguarded"):
        check(HONEST)
    assert check(HONEST, unguarded=True).verdict == "pass"
