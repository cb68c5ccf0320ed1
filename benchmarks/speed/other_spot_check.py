"""The spot check for the other libraries: python other_spot_check.py MODEL.onnx MODEL ROWS.csv"""

import sys

import numpy as np
import onnxruntime
import pandas as pd


def load(file):
    if file.endswith(".json"):
        import xgboost

        (model := xgboost.XGBClassifier()).load_model(file)
        return model
    if file.endswith(".cbm"):
        import catboost

        return catboost.CatBoostClassifier().load_model(file)
    import joblib

    return joblib.load(file)


def spot_check(onnx_file, model, rows):
    rows, session = rows.drop(columns="y"), onnxruntime.InferenceSession(onnx_file)
    given = session.run(None, {session.get_inputs()[0].name: rows.to_numpy(np.float32)})[-1]
    return np.allclose(model.predict_proba(rows)[:, 1], [row[1] for row in given], atol=1e-5)


if __name__ == "__main__":
    print(spot_check(sys.argv[1], load(sys.argv[2]), pd.read_csv(sys.argv[3])))
