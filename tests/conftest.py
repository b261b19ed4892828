import gc
import os

import pytest
from click.testing import CliRunner
from hypothesis import settings

from lnsgen.cli.main import main

# Workers whose PyTorch threads compete for the cores train thirty times more slowly.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def private_cache(tmp_path_factory):
    """The workers of one run share it, so that each kernel is derived once."""
    base = tmp_path_factory.getbasetemp()
    os.environ.setdefault("LNSGEN_CACHE", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"))
    gc.freeze()  # the libraries and the collected tests need not be searched for garbage again and again


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `lnsgen` in an empty folder. A traceback fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)
