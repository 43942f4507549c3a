"""Settings and fixtures for every test."""

import os
import tempfile

# Set before any library reads them: one thread, no network, and no caches shared with real work.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", TOKENIZERS_PARALLELISM="false")
_SCRATCH = tempfile.TemporaryDirectory(prefix="nativelang-tests-")
os.environ["HF_DATASETS_CACHE"] = f"{_SCRATCH.name}/datasets"
os.environ["NATIVELANG_CACHE"] = f"{_SCRATCH.name}/nativelang"
os.environ.setdefault("HF_HUB_OFFLINE", "1")

from hypothesis import settings  # noqa: E402

settings.register_profile("quick", max_examples=40, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")

pytest_plugins = ["support.fixtures", "support.checkpoints", "support.chat_server", "support.hub"]
