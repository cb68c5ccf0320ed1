"""What people do today: python spot_check.py MODEL.onnx MODEL.txt ROWS.csv"""

import sys

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd


def spot_check(onnx_file, booster, rows):
    rows, session = rows[booster.feature_name()], onnxruntime.InferenceSession(onnx_file)
    expected = booster.predict(rows).reshape(len(rows), -1)
    actual = session.run(None, {"input": rows.to_numpy(np.float32)})[-1]
    return np.allclose(expected, actual[:, -expected.shape[1] :], atol=1e-5)


if __name__ == "__main__":
    print(spot_check(sys.argv[1], lightgbm.Booster(model_file=sys.argv[2]), pd.read_csv(sys.argv[3])))
