import os
from pathlib import Path

import pytest

from shared.settings.load import load_settings
from tests.unit.settings.test_load import MINIMAL


@pytest.fixture
def load(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith("PRESSRELAY_")]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)

    def load(text=MINIMAL, **environment):
        for name, value in environment.items():
            monkeypatch.setenv(f"PRESSRELAY_{name}", value)
        if text is not None:
            Path("pressrelay.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_settings()

    return load
