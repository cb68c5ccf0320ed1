from tests.campaign.encoder_faults import ENCODER_FAULTS
from tests.campaign.fold_faults import FOLD_FAULTS
from tests.campaign.harmless import HARMLESS
from tests.campaign.library_faults import LIBRARY_FAULTS
from tests.campaign.lone_artifacts import BLACK_BOX_FAULTS, ONNX_FAULTS
from tests.campaign.preprocessing_faults import PIPELINE_FAULTS
from tests.campaign.release_faults import CODE_FAULTS, GRID_FAULTS, MANIFEST_FAULTS
from tests.campaign.script_faults import SCRIPT_FAULTS
from tests.campaign.site import Site
from tests.campaign.table_faults import TABLE_FAULTS
from tests.campaign.tree_faults import TREE_FAULTS
from tests.campaign.versions import VERSION_FAULTS
from tests.campaign.walker_faults import WALKER_FAULTS

FAULTS = {
    "Tree JSON": TREE_FAULTS,
    "Walker": WALKER_FAULTS,
    "ONNX": ONNX_FAULTS,
    "Scripts, functions and scores": BLACK_BOX_FAULTS,
    "XGBoost, scikit-learn and CatBoost": LIBRARY_FAULTS,
    "Pipelines": PIPELINE_FAULTS,
    "Two versions": VERSION_FAULTS,
    "Manifest and files": MANIFEST_FAULTS,
    "Feature code": ENCODER_FAULTS,
    "Tables": TABLE_FAULTS,
    "Training scripts": SCRIPT_FAULTS,
    "Grids": GRID_FAULTS,
    "Folds": FOLD_FAULTS,
    "Bucket and feature code": CODE_FAULTS,
}
CHANGES = {change.name: change for group in (*FAULTS.values(), HARMLESS) for change in group}


def planted(name, seed=0):
    """A site with this change in it; use it in a `with`."""
    change = CHANGES[name]
    # Every second seed moves to the next base, so that each base meets both simple flavours.
    site = Site(change.bases[seed // (2 if len(change.bases) == 2 else 1) % len(change.bases)], seed)
    change.plant(site)
    return site
