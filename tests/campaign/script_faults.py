"""Scripts that leak, each with its honest twin. The line at fault ends in `# here`."""

from textwrap import dedent
from typing import NamedTuple

import numpy as np

from tests.campaign.change import Change
from tests.campaign.encoders import sales

IMPORTS = """\
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, mean_absolute_error, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score, train_test_split
from sklearn.preprocessing import StandardScaler
"""
PARTS = {
    "READ": 'df = pd.read_csv("sales.csv")',
    "TAKE": 'X, y = df[["price", "size"]], df["sold"]',
    "SPLIT": "X_train, X_test, y_train, y_test = train_test_split(X, y, stratify=y)",
    "TEST": "print(accuracy_score(y_test, LogisticRegression().fit(X_train, y_train).predict(X_test)))",
    "DAYS": 'df = pd.read_csv("days.csv", parse_dates=["date"])',
    "FORECAST": 'df = df.dropna(); old, new = df[df.date < "2025-10"], df[df.date >= "2025-10"]\n'
    'print(Ridge().fit(old[["extra"]], old.sold).score(new[["extra"]], new.sold))',
}


class Twins(NamedTuple):
    """A line that begins with - is only in the leak, and one that begins with + only in its twin."""

    name: str
    cause: str
    text: str
    options: dict = {}  # noqa: RUF012 (it is never changed)

    @property
    def only_warns(self):
        return self.cause in ("fitted on all rows", "chosen on test rows", "gives the target")

    def script(self, leaks):
        lines = (line for line in dedent(self.text).strip().splitlines() if line[:1] != "-+"[leaks])
        return IMPORTS + "".join(f"{PARTS.get(line.lstrip('-+'), line.lstrip('-+'))}\n" for line in lines)

    def line_at_fault(self):
        return next(
            at for at, line in enumerate(self.script(True).splitlines(), 1) if line.endswith("# here")
        )


def write_tables(folder, seed=0):
    random, frame = np.random.default_rng(seed), sales(seed).drop(columns=["day", "is_test"])
    frame["price"] = (frame["price"] + frame["sold"]).round(4)
    frame["age"] = np.where(random.random(600) < 0.1, np.nan, random.uniform(18, 80, 600).round(1))
    words = np.array([f"word{at}" for at in range(300)])
    frame["note"] = [" ".join(random.choice(words, 6)) for _ in range(600)]
    frame.to_csv(folder / "sales.csv", index=False)
    frame[["price", "size", "sold"]].iloc[np.arange(600) % 300].to_csv(folder / "twice.csv", index=False)
    refunds = frame[["price", "size", "sold"]].assign(refund=frame["sold"] * np.exp(frame["price"]))
    refunds.to_csv(folder / "refunds.csv", index=False)
    days = frame[["price", "age"]][:365].assign(date=np.datetime64("2025-01-01") + np.arange(365))
    days.assign(sold=random.normal(size=365).cumsum().round(3)).to_csv(folder / "days.csv", index=False)


TWINS = [
    Twins(
        "a scaler",
        "fitted on all rows",
        """
        READ
        X, y = df[["price", "size"]].values, df["sold"].values
        -X = StandardScaler().fit_transform(X)  # here
        SPLIT
        +scaler = StandardScaler().fit(X_train)
        +X_train, X_test = scaler.transform(X_train), scaler.transform(X_test)
        TEST
        """,
    ),
    Twins(
        "gaps filled, saved and read back",
        "fitted on all rows",
        """
        READ
        -df["size"] = df["age"].fillna(df["age"].mean())  # here
        +df["size"] = df["age"].fillna(0)
        df.to_csv("clean.csv", index=False)
        df = pd.read_csv("clean.csv")
        TAKE
        SPLIT
        TEST
        """,
    ),
    Twins(
        "outliers cut",
        "fitted on all rows",
        """
        READ
        -df = df[df["price"] > df["price"].mean() - df["price"].std()]  # here
        +df = df[df["price"].between(-1, 2.5)]
        TAKE
        SPLIT
        TEST
        """,
    ),
    Twins(
        "a vectorizer on a list",
        "fitted on all rows",
        """
        from sklearn.feature_extraction.text import TfidfVectorizer
        READ
        X, y, words = [note.upper() for note in df["note"]], df["sold"], TfidfVectorizer()
        -X = words.fit_transform(X)  # here
        SPLIT
        +X_train, X_test = words.fit_transform(X_train), words.transform(X_test)
        TEST
        """,
    ),
    Twins(
        "a scaler before a loop over folds",
        "fitted on all rows",
        """
        READ
        X, y = df[["price", "size"]].values, df["sold"].values
        -X = (X - X.mean(axis=0)) / X.std(axis=0)  # here
        predictions = np.zeros(len(y))
        for fit, scored in KFold(10, shuffle=True).split(X):
            predictions[scored] = LogisticRegression().fit(X[fit], y[fit]).predict(X[scored])
        print((predictions == y).mean())
        """,
    ),
    Twins(
        "PCA before cross-validation",
        "fitted on all rows",
        """
        from sklearn.datasets import load_wine
        from sklearn.decomposition import PCA
        from sklearn.pipeline import make_pipeline
        wine = load_wine()
        -print(cross_val_score(Ridge(), PCA(3).fit_transform(wine.data), wine.target))  # here
        +print(cross_val_score(make_pipeline(PCA(3), Ridge()), wine.data, wine.target))
        """,
    ),
    Twins(
        "a mean label merged in",
        "hold-out label",
        """
        READ
        train = df.sample(frac=0.75)
        test = df.drop(train.index)
        -rates = df.groupby("town")["sold"].mean().rename("rate").reset_index()
        +rates = train.groupby("town")["sold"].mean().rename("rate").reset_index()
        train = train.merge(rates, on="town")  # here
        test = test.merge(rates, on="town")
        print(LogisticRegression().fit(train[["rate"]], train["sold"]).score(test[["rate"]], test["sold"]))
        """,
    ),
    Twins(
        "features selected after undersampling",
        "hold-out label",
        """
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        READ
        sold = df[df["sold"] == 1].sample(150)
        df = pd.concat([sold, df[df["sold"] == 0].sample(len(sold))], ignore_index=True)
        TAKE
        -X = LinearDiscriminantAnalysis().fit_transform(X, y)  # here
        SPLIT
        TEST
        """,
    ),
    Twins(
        "the target left in",
        "own label",
        """
        READ
        -X, y = df[["price", "sold"]], df["sold"]  # here
        +TAKE
        SPLIT
        TEST
        """,
    ),
    Twins(
        "a window with its own label",
        "own label",
        """
        DAYS
        -df["extra"] = df["sold"].rolling(3).mean()  # here
        +df["extra"] = df["sold"].shift().rolling(3).mean()
        FORECAST
        """,
    ),
    Twins(
        "a target made in the script",
        "own label",
        """
        DAYS
        df["sold"] = df["price"].shift(-1)
        -df["extra"] = df["sold"] - df["price"]  # here
        +df["extra"] = df["price"].diff()
        FORECAST
        """,
    ),
    Twins(
        "a centred window",
        "later value",
        """
        DAYS
        -df["extra"] = df["price"].rolling(7, center=True).mean()  # here
        +df["extra"] = df["price"].rolling(7).mean()
        FORECAST
        """,
    ),
    Twins(
        "gaps filled backward",
        "later value",
        """
        DAYS
        -df["extra"] = df.pop("age").bfill()  # here
        +df["extra"] = df.pop("age").ffill()
        FORECAST
        """,
    ),
    Twins(
        "SMOTE",
        "resampled before the split",
        """
        from imblearn.over_sampling import SMOTE
        READ
        TAKE
        -X, y = SMOTE(sampling_strategy={0: 500, 1: 500}).fit_resample(X, y)  # here
        SPLIT
        +X_train, y_train = SMOTE().fit_resample(X_train, y_train)
        TEST
        """,
    ),
    Twins(
        "rows repeated by hand",
        "resampled before the split",
        """
        from sklearn.utils import resample
        READ
        -df = pd.concat([df, resample(df[df["sold"] == 1], n_samples=200)])  # here
        TAKE
        SPLIT
        TEST
        """,
    ),
    Twins(
        "duplicates in the data",
        "copies",
        """
        df = pd.read_csv("twice.csv")  # here
        +df = df.drop_duplicates()
        TAKE
        SPLIT
        TEST
        """,
    ),
    Twins(
        "a fit on all rows",
        "trained on test rows",
        """
        READ
        TAKE
        SPLIT
        -print(LogisticRegression().fit(X, y).score(X_test, y_test))  # here
        +TEST
        +print(LogisticRegression().fit(X, y).score(X, y))
        """,
    ),
    Twins(
        "a file read twice",
        "hold-out label",
        """
        READ
        -rates = pd.read_csv("sales.csv", usecols=["town", "sold"]).groupby("town")["sold"].mean()
        +rates = pd.Series(np.arange(40), [f"town {at}" for at in range(40)])
        df["size"] = df["town"].map(rates)  # here
        TAKE
        SPLIT
        TEST
        """,
    ),
    Twins(
        "a centred window on each side",
        "later value",
        """
        DAYS
        old, new = df[df.date < "2025-10"], df[df.date >= "2025-10"]
        -old, new = (one.assign(x=one.price.rolling(5, 1, center=True).mean()) for one in (old, new))  # here
        +old, new = (one.assign(x=one.price.rolling(5, 1).mean()) for one in (old, new))
        print(Ridge().fit(old[["x"]], old.sold).score(new[["x"]], new.sold))
        """,
    ),
    Twins(
        "windows that end with their target",
        "own label",
        """
        series = pd.read_csv("days.csv")["sold"].to_numpy()
        -X, y = np.array([series[at - 4 : at + 1] for at in range(5, 365)]), series[5:]  # here
        +X, y = np.array([series[at - 5 : at] for at in range(5, 365)]), series[5:]
        print(Ridge().fit(X[:270], y[:270]).score(X[270:], y[270:]))
        """,
    ),
    Twins(
        "a fit on all rows, scored by hand",
        "trained on test rows",
        """
        READ
        TAKE
        SPLIT
        print(cross_val_score(Ridge(), X_train, y_train))
        -model = LogisticRegression().fit(X, y)  # here
        +model = LogisticRegression().fit(X_train, y_train)
        print((model.predict(X_test) == y_test).mean())
        """,
    ),
    Twins(
        "training that goes on from a saved model",
        "trained on test rows",
        """
        from lightgbm import Booster, Dataset, train
        READ
        TAKE
        SPLIT
        settings = {"verbose": -1, "num_threads": 1}
        -train(settings, Dataset(X, y), 5).save_model("first.txt")
        +train(settings, Dataset(X_train, y_train), 5).save_model("first.txt")
        train(settings, Dataset(X_train, y_train), 5, init_model="first.txt").save_model("last.txt")  # here
        print(roc_auc_score(y_test, Booster(model_file="last.txt").predict(X_test)))
        """,
    ),
    Twins(
        "a threshold chosen, and scored by hand",
        "tuned on test rows",
        """
        from sklearn.metrics import roc_curve
        READ
        TAKE
        SPLIT
        likely = LogisticRegression().fit(X_train, y_train).predict_proba(X_test)[:, 1]
        wrong, right, cuts = roc_curve(y_test, likely)
        -guesses = likely > cuts[np.argmax(right - wrong)]
        +guesses = likely > 0.5
        print(np.mean(guesses == y_test))  # here
        """,
    ),
    Twins(
        "a setting chosen",
        "tuned on test rows",
        """
        from sklearn.neighbors import KNeighborsClassifier as Nearest
        READ
        TAKE
        SPLIT
        -X_fit, X_val, y_fit, y_val = X_train, X_test, y_train, y_test
        +X_fit, X_val, y_fit, y_val = train_test_split(X_train, y_train)
        scores = {k: Nearest(k).fit(X_fit, y_fit).score(X_val, y_val) for k in (1, 5, 15, 45)}
        print(Nearest(max(scores, key=scores.get)).fit(X_train, y_train).score(X_test, y_test))  # here
        """,
    ),
    Twins(
        "a threshold chosen",
        "tuned on test rows",
        """
        READ
        TAKE
        SPLIT
        likely = LogisticRegression().fit(X_train, y_train).predict_proba(X_test)[:, 1]
        -cut = max(np.linspace(0.1, 0.9, 9), key=lambda cut: accuracy_score(y_test, likely > cut))  # here
        +cut = 0.4
        print(accuracy_score(likely > cut, y_test))
        """,
    ),
    Twins(
        "a search with no test after it",
        "chosen on test rows",
        """
        READ
        TAKE
        +SPLIT
        -search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}).fit(X, y)  # here
        +search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}).fit(X_train, y_train)
        -print(search.best_score_)
        +print(search.score(X_test, y_test))
        """,
    ),
    *(
        Twins(
            f"early stopping in {name}",
            "tuned on test rows",
            f"""
        import {name}
        READ
        TAKE
        SPLIT
        -X_val, y_val = X_test, y_test
        +X_train, X_val, y_train, y_val = train_test_split(X_train, y_train)
        model = {train}  # here
        print(roc_auc_score(y_test, model.predict({rows})))
        """,
        )
        for name, train, rows in [
            (
                "lightgbm",
                "lightgbm.train({'verbose': -1, 'num_threads': 1, 'early_stopping_round': 5}, "
                "lightgbm.Dataset(X_train, y_train), 100, [lightgbm.Dataset(X_val, y_val)])",
                "X_test",
            ),
            (
                "xgboost",
                "xgboost.train({'nthread': 1, 'eta': 0.1}, xgboost.DMatrix(X_train, y_train), 100, "
                "evals=[(xgboost.DMatrix(X_val, y_val), 'val')], early_stopping_rounds=5)",
                "xgboost.DMatrix(X_test)",
            ),
            (
                "catboost",
                "catboost.CatBoostRegressor(40, 0.1, thread_count=1, verbose=0)"
                ".fit(catboost.Pool(X_train, y_train), eval_set=(X_val, y_val))",
                "X_test",
            ),
        ]
    ),
    Twins(
        "a column that holds the answer",
        "gives the target",
        """
        df = pd.read_csv("refunds.csv")
        -X, y = df[["price", "refund"]], df["sold"]
        +TAKE
        SPLIT
        print(LogisticRegression().fit(X_train, y_train).score(X_test, y_test))  # here
        """,
    ),
    Twins(
        "customers on both sides",
        "shared groups",
        """
        READ
        -train, test = train_test_split(df)
        +train, test = df[df["customer"] % 4 > 0], df[df["customer"] % 4 == 0]
        print(Ridge().fit(train[["price"]], train["sold"]).score(test[["price"]], test["sold"]))  # here
        """,
        {"groups": "customer"},
    ),
]


def scripted(name, twins, leaks):
    def plant(site):
        write_tables(site.root, site.seed)
        site.subject = site.root / "train.py"
        site.subject.write_text(twins.script(leaks))
        site.options = {"strict": twins.only_warns or not leaks} | twins.options

    return Change(f"script: {name}", ("script",), plant)


SCRIPT_FAULTS = [scripted(one.name, one, True) for one in TWINS]
HONEST_SCRIPTS = [scripted(f"the twin of {one.name}", one, False) for one in TWINS]
