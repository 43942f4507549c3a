"""A loopback Hub that the real clients talk to."""

import sys

import datasets
import pytest
from huggingface_hub import HfFileSystem, constants, hf_api, set_client_factory
from huggingface_hub.utils._http import default_client_factory
from support.loopback_hub import TOKEN, LoopbackHub


def forget_clients():
    """These keep the address of the Hub that they first met."""
    HfFileSystem.clear_instance_cache()
    if module := sys.modules.get("transformers.utils.hub"):
        module._hf_api = None


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The libraries read their settings on import, so those are replaced where they are kept."""
    server = LoopbackHub()
    settings = {
        "ENDPOINT": server.url,
        "HUGGINGFACE_CO_URL_TEMPLATE": server.url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_XET": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
        "HF_HUB_CACHE": str(tmp_path / "hub-cache"),
        "HF_TOKEN_PATH": str(tmp_path / "no-token"),
    }
    for name, value in settings.items():
        monkeypatch.setattr(constants, name, value)
    monkeypatch.setattr(hf_api.api, "endpoint", server.url)
    monkeypatch.setattr(datasets.config, "HF_ENDPOINT", server.url)
    for name in ("HF_HUB_OFFLINE", "USE_PARQUET_EXPORT", "HF_UPDATE_DOWNLOAD_COUNTS"):
        monkeypatch.setattr(datasets.config, name, False)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    monkeypatch.delenv("HUGGING_FACE_HUB_TOKEN", raising=False)
    strays = []

    def keep_to_loopback(request):
        if not str(request.url).startswith(server.url):
            strays.append(str(request.url))
            raise AssertionError(f"{request.url} is not the loopback Hub")

    def client():
        made = default_client_factory()
        made.event_hooks["request"].insert(0, keep_to_loopback)
        return made

    forget_clients()
    set_client_factory(client)
    yield server
    set_client_factory(default_client_factory)
    forget_clients()
    server.stop()
    assert not strays
