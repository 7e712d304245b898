import importlib.util
import os

import pytest

# Each test process gets one core's worth of work; a second BLAS thread would only fight it.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

collect_ignore_glob = [] if os.name == "posix" else ["terminal/*"]


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the stress tests at full length")
    parser.addoption("--no-skips", action="store_true", help="fail tests whose tools are missing")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    """No test reads or writes the user's own runs and preferences."""
    for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name.lower()))
    # On macOS and Windows, platformdirs may not follow those variables.
    monkeypatch.setattr(
        "acttui.store.folders.user_state_path",
        lambda *_, **__: tmp_path / "xdg_state_home/acttui",
    )
    monkeypatch.setattr(
        "acttui.ui.appearance.user_config_path",
        lambda *_, **__: tmp_path / "xdg_config_home/acttui",
    )
    monkeypatch.delenv("NO_COLOR", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def long(request):
    return request.config.getoption("--long")


@pytest.fixture
def needs(request):
    def check(present, what):
        if not present:
            (pytest.fail if request.config.getoption("--no-skips") else pytest.skip)(
                f"needs {what}"
            )

    return check


@pytest.fixture
def torch(needs):
    needs(importlib.util.find_spec("torch"), 'PyTorch: pip install ".[torch]"')
    return importlib.import_module("torch")
