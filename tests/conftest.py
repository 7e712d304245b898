import getpass
import importlib.util
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

# Each test process gets one core's worth of work; a second BLAS thread would only fight it.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Hundreds of processes are started, and each would compile the package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

collect_ignore_glob = [] if os.name == "posix" else ["terminal/*"]


def pytest_addoption(parser):
    parser.addoption("--long", action="store_true", help="run the stress tests at full length")
    parser.addoption("--no-skips", action="store_true", help="fail tests whose tools are missing")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return (os.cpu_count() or 1) + 1  # tests on a terminal spend much of their time waiting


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


@pytest.fixture
def ssh(needs, tmp_path):
    """Gives the command that logs in through a throwaway sshd, which needs no port."""
    sshd = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")
    ready = sshd and shutil.which("tmux") and (os.geteuid() or Path("/run/sshd").is_dir())
    needs(ready, "openssh-server and tmux")
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    Path("sshd_config").write_text(
        f"HostKey {tmp_path}/host\nAuthorizedKeysFile {tmp_path}/user.pub\n"
        "StrictModes no\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
    )
    Path("known_hosts").write_text(f"server {Path('host.pub').read_text()}")
    server = shlex.join([sshd, "-i", "-f", str(tmp_path / "sshd_config")])
    options = (f"ProxyCommand={server}", "UserKnownHostsFile=known_hosts", "BatchMode=yes")
    client = ["ssh", "-t", "-F", "none", "-i", "user", *(f"-o{option}" for option in options)]
    variables = [f"{name}={os.environ[name]}" for name in ("XDG_STATE_HOME", "XDG_CONFIG_HOME")]

    def command(*remote):
        there = shlex.join(["env", "LANG=C.UTF-8", *variables, *remote])
        return [*client, f"{getpass.getuser()}@server", f"cd {shlex.quote(str(tmp_path))}; {there}"]

    return command
