"""Fits a classifier on Fisher's iris measurements, and exports it for a web page."""

from lightgbm import LGBMClassifier
from sklearn.datasets import load_iris
from sklearn.model_selection import train_test_split

from colorpoly.export import export_models

iris = load_iris(as_frame=True)
flowers = iris.data.set_axis(["sepal_length", "sepal_width", "petal_length", "petal_width"], axis=1)
flowers["species"] = iris.target_names[iris.target]
train, test = train_test_split(flowers, random_state=0)
features = train.drop(columns="species")

classifier = LGBMClassifier(n_estimators=20, verbose=-1).fit(features, train["species"])
export_models({"species": classifier}, "models-js", example=features)
test.to_csv("test.csv", index=False)
