"""Reads the rows and predicts with two models: python both_predict.py OLD.txt NEW.txt ROWS.csv"""

import sys

import lightgbm
import pandas as pd


def both_predict(old, new, rows):
    rows = rows[old.feature_name()]
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    return abs(old.predict(rows) - new.predict(rows)).max()


if __name__ == "__main__":
    print(
        both_predict(*(lightgbm.Booster(model_file=file) for file in sys.argv[1:3]), pd.read_csv(sys.argv[3]))
    )
