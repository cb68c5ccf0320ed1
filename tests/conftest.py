import copy
import gc
import os
from contextlib import closing

import pytest
from playwright.sync_api import sync_playwright

from audit.models.lightgbm import oracle
from colorpoly.export import models
from tests.support.machine import program
from tests.support.warm_lightgbm import WarmLightGBM

# Test workers run side by side; OpenMP threads that spin for a busy core slow LightGBM a hundredfold.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# Or each command that a test starts would compile the project again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# As the command does: the collector would walk the libraries' objects again and again.
gc.set_threshold(100_000)


@pytest.fixture(scope="session", autouse=True)
def own_state_folder(tmp_path_factory):
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))


@pytest.fixture(scope="session")
def warm_lightgbm():
    with closing(WarmLightGBM()) as processes:
        yield processes


@pytest.fixture(autouse=True)
def lightgbm_process(request, warm_lightgbm):
    with pytest.MonkeyPatch.context() as patch:
        if not request.node.get_closest_marker("fresh_lightgbm"):
            patch.setattr(oracle, "python_child", warm_lightgbm)
        yield


@pytest.fixture(scope="session", autouse=True)
def each_model_converted_once():
    """Many tests export the same model, and each conversion starts a process."""
    convert, converted = models.export_head, {}

    def once(*arguments, **options):
        key = repr((arguments, options))
        if key not in converted:
            converted[key] = convert(*arguments, **options)
        return copy.deepcopy(converted[key])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(models, "export_head", once)
        yield


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))
