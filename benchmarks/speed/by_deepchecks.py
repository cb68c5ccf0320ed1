"""deepchecks' checks for duplicates and for telling columns: python by_deepchecks.py TRAIN.csv TEST.csv"""

import sys

import pandas as pd
from deepchecks.tabular import Dataset
from deepchecks.tabular.checks import FeatureLabelCorrelation, TrainTestSamplesMix


def by_deepchecks(train, test):
    names = list(train.select_dtypes(exclude="number"))
    train, test = (Dataset(frame, label="y", cat_features=names) for frame in (train, test))
    return TrainTestSamplesMix().run(train, test).value["ratio"], FeatureLabelCorrelation().run(train).value


if __name__ == "__main__":
    print(by_deepchecks(*map(pd.read_csv, sys.argv[1:])))
