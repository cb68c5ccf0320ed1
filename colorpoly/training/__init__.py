"""From sessions to scores and a release."""

from colorpoly.training.cv import CrossValidation, cross_validate
from colorpoly.training.cv_files import prepare_cv_folder, write_cv_files
from colorpoly.training.data import TrainingData, load_training_data
from colorpoly.training.settings import Settings
from colorpoly.training.train import TrainedRelease, train_release

__all__ = [
    "CrossValidation",
    "Settings",
    "TrainedRelease",
    "TrainingData",
    "cross_validate",
    "load_training_data",
    "prepare_cv_folder",
    "train_release",
    "write_cv_files",
]
