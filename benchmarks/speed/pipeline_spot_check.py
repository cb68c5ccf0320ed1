"""The spot check for a pipeline: python pipeline_spot_check.py MODEL.onnx PIPELINE.joblib ROWS.csv"""

import sys

import joblib
import numpy as np
import onnxruntime
import pandas as pd

load = joblib.load


def spot_check(onnx_file, pipeline, rows):
    rows, session = rows.drop(columns="y"), onnxruntime.InferenceSession(onnx_file)
    types = {"tensor(float)": np.float32, "tensor(int64)": np.int64, "tensor(string)": object}
    given = session.run(
        None, {one.name: rows[[one.name]].to_numpy(types[one.type]) for one in session.get_inputs()}
    )[-1]
    return np.allclose(pipeline.predict_proba(rows)[:, 1], [row[1] for row in given], atol=1e-5)


if __name__ == "__main__":
    print(spot_check(sys.argv[1], load(sys.argv[2]), pd.read_csv(sys.argv[3])))
