"""What is timed. A new feature adds its lines to FEATURES."""

from dataclasses import dataclass

SPOT_CHECK, BOTH_PREDICT, RELEASED = "the spot check", "predicting with both", "7b5c0cc"
DEEPCHECKS = "deepchecks"

# What a user's session has loaded before the call.
FITTED = """import lightgbm, pandas as pd
booster = lightgbm.Booster(model_file="model.txt")
rows = pd.read_csv("rows.csv")
rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
"""


@dataclass(frozen=True)
class Work:
    """A command, and the same work as a Python call after `setup`. Each runs in each input's folder."""

    title: str
    inputs: tuple[str, ...]
    command: str
    call: str | None = None
    setup: str = FITTED
    beside: str = RELEASED
    goal: float | None = None  # for the command's ratio
    spot_check: tuple[str, str] = ("spot_check", "model.txt")  # its module, and its model
    old_program: str | None = None  # in Python, if the release had no such command


def _onnx(*inputs, goal=None):
    command = "audit check model.onnx --booster model.txt --rows rows.csv"
    return Work(
        "ONNX",
        inputs,
        command,
        "audit.check('model.onnx', boosters=booster, rows=rows)",
        beside=SPOT_CHECK,
        goal=goal,
    )


def _other_onnx(name, file, goal=None, title="ONNX, 10,000 rows", module="other_spot_check"):
    setup = f"import pandas, {module}\nbooster = {module}.load('{file}')\n"
    setup += "rows = pandas.read_csv('rows.csv')\n"
    command = f"audit check model.onnx --model {file} --rows rows.csv"
    call = "audit.check('model.onnx', model=booster, rows=rows)"
    return Work(title, (name,), command, call, setup, SPOT_CHECK, goal, (module, file))


def _pipeline(name, goal=None):
    return _other_onnx(name, "model.joblib", goal, "A pipeline's ONNX", "pipeline_spot_check")


def _diff(*inputs, goal=None):
    setup = f"{FITTED}old = lightgbm.Booster(model_file='old.txt')\n"
    command = "audit diff old.txt model.txt --rows rows.csv --target y"
    call = "audit.diff(old, booster, rows=rows, target='y')"
    return Work("`audit diff`", inputs, command, call, setup, BOTH_PREDICT, goal)


def _folder(*inputs, goal=None):
    return Work("A folder", inputs, "audit check models-js", "audit.check('models-js')", "", goal=goal)


def _with_target(*inputs, goal=None):
    command = "audit check models-js --rows rows.csv --target y"
    return Work(
        "A folder, `--target`", inputs, command, "audit.check('models-js', rows=rows, target='y')", goal=goal
    )


GOALS = [
    _onnx("100 trees, 1,000 rows", goal=0.8),
    _onnx("500 trees, 10,000 rows", goal=1.0),
    _onnx("500 trees, 100,000 rows", goal=1.25),
    _with_target("500 trees, 100,000 rows", goal=0.5),
    _folder("4,000 trees", goal=0.6),
    _folder("full survey", goal=0.7),
]

MODELS, SURVEYS = ("tumours", "orders"), ("small survey", "full survey")
FEATURES = [
    _onnx("tumours", "5 classes, 120 columns, 50,000 rows"),
    _other_onnx("XGBoost, 500 trees", "model.json", goal=1.0),
    _other_onnx("CatBoost, 500 trees", "model.cbm", goal=1.0),
    _other_onnx("scikit-learn, 500 trees", "model.joblib", goal=1.0),
    _other_onnx("scikit-learn, a million nodes", "model.joblib"),
    _pipeline("XGBoost, 300 trees, 30 columns, 10,000 rows", goal=2.0),
    _pipeline("LightGBM and a scaler, the same", goal=2.0),
    _pipeline("a forest, 50 trees, 14 columns, 500 rows"),
    _pipeline("XGBoost, 500 trees, 80 columns, 100,000 rows"),
    _diff("two of 500 trees, 100,000 rows", goal=2.0),
    _diff("two on tumours", "two on orders", "two with 5 classes, 120 columns, 50,000 rows"),
    _folder(*MODELS, "small survey"),
    _with_target(*MODELS, "5 classes, 120 columns, 50,000 rows"),
    Work(
        "`--served-rows`",
        MODELS,
        "audit check models-js --rows rows.csv --served-rows served.csv",
        "audit.check('models-js', rows=rows, served_rows=rows.copy())",
    ),
    Work(
        "`--baseline`",
        MODELS,
        "audit check models-js --rows rows.csv --target y --baseline last-release",
        "audit.check('models-js', rows=rows, target='y', baseline='last-release')",
    ),
    Work(
        "Another exporter's trees",
        ("60 plain trees", "2,000 plain trees"),
        "audit check model_trees.json --booster model.txt --walker walker.js",
        "audit.check('model_trees.json', boosters=booster, walker='walker.js')",
    ),
    Work(
        "Exact ONNX",
        MODELS,
        "audit check exact.onnx --booster model.txt --rows rows.csv",
        "audit.check('exact.onnx', boosters=booster, rows=rows)",
    ),
    Work(
        "A script",
        ("60 trees as code", "1,000 trees as code"),
        "audit check model.js --booster model.txt",
        "audit.check('model.js', boosters=booster)",
    ),
    Work(
        "A function",
        MODELS,
        "audit check scorer.py:predict --booster model.txt",
        "audit.check(booster.predict, boosters=booster)",
        old_program="import audit, scorer; print(audit.check(scorer.predict, boosters='model.txt'))",
    ),
    Work("`audit probes`", MODELS, "audit probes model.txt --out out.csv --force"),
    Work(
        "A file of scores",
        MODELS,
        "audit check scores.csv --booster model.txt --rows probes.npy",
        "audit.check('scores.csv', boosters=booster, rows='probes.npy')",
    ),
    Work(
        "Five reports",
        ("tumours",),
        "audit check models-js --force --json out.json --html out.html --markdown out.md --junit out.xml "
        "--sarif out.sarif",
    ),
    Work(
        "`audit encoder`",
        ("1,000 sales", "100,000 sales"),
        "audit encoder features.py:encode train.csv --target sold",
        "audit.check_encoder(encode, rows, target='sold')",
        "import pandas as pd\nfrom features import encode\nrows = pd.read_csv('train.csv')",
    ),
    Work(
        "`audit data`",
        tuple(f"{rows:,} rows of 30 columns" for rows in (10_000, 100_000, 1_000_000)),
        "audit data train.csv test.csv --target y",
        "audit.check_data(train, test, target='y')",
        "import pandas as pd\ntrain, test = pd.read_csv('train.csv'), pd.read_csv('test.csv')\n",
        DEEPCHECKS,
        goal=0.25,
    ),
    Work(
        "`audit folds`",
        SURVEYS,
        "audit folds folds.json --sessions sessions.json",
        "audit.check_folds('folds.json', 'sessions.json')",
        "",
    ),
    Work(
        "`colorpoly export`",
        ("tumours", "4,000 trees"),
        "colorpoly export model.txt --out out --force",
        "export_models({'model': booster}, 'out', force=True)",
        f"{FITTED}from colorpoly.export import export_models",
    ),
    Work(
        "`colorpoly export`, as ONNX",
        ("tumours", "4,000 trees"),
        "colorpoly export model.txt --out out.onnx --force",
    ),
    Work(
        "`colorpoly features`",
        SURVEYS,
        "colorpoly features sessions.json --out out.npy --force",
        "sessions = read_sessions('sessions.json'); extract_features(sessions.take(sessions.scorable))",
        "from colorpoly.features import extract_features\nfrom colorpoly.sessions import read_sessions",
    ),
    Work(
        "`colorpoly score`",
        SURVEYS,
        "colorpoly score models-js sessions.json",
        "score_file('models-js', 'sessions.json')",
        "from colorpoly.scoring import score_file",
    ),
    Work("`audit --help`", ("tumours",), "audit --help"),
]
