import os

import pytest
from playwright.sync_api import sync_playwright

from tests.support import program

# Test workers run side by side; OpenMP threads that spin for a busy core slow LightGBM a hundredfold.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))
