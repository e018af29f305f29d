"""Real psiTurk, in an environment of its own because it pins an old Flask and needs Python 3.9."""

import os
import shutil
import subprocess
import tomllib
from pathlib import Path

from filelock import FileLock

from tests.support.programs import require

CHECKOUT = Path(__file__).parents[2]
FOLDER = CHECKOUT / ".venv-psiturk"
# psiTurk must find keys, or boto3 looks for them on the network.
QUIET = {
    "PSITURK_HOST": "127.0.0.1",
    "AWS_EC2_METADATA_DISABLED": "true",
    "AWS_ACCESS_KEY_ID": "dummy",
    "AWS_SECRET_ACCESS_KEY": "dummy",
}


def psiturk_bin():
    """The folder that holds its `python` and `psiturk-server`, built on first use."""
    groups = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["dependency-groups"]
    wanted, stamp = "\n".join(groups["psiturk"]), FOLDER / "env" / "installed.txt"
    FOLDER.mkdir(exist_ok=True)
    with FileLock(FOLDER / "lock"):
        if not stamp.exists() or stamp.read_text() != wanted:
            shutil.rmtree(stamp.parent, ignore_errors=True)
            _create(stamp.parent)
            # The newest gevent has no wheel for Python 3.9, and takes minutes to compile.
            pip = [stamp.parent / "bin" / "python", "-m", "pip", "install", "--no-compile", "--prefer-binary"]
            _run(*pip, *groups["psiturk"])
            stamp.write_text(wanted)
    return stamp.parent / "bin"


def _create(folder):
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    for python in filter(None, [shutil.which("python3.9"), *pyenv.glob("versions/3.9*/bin/python")]):
        # A pyenv shim is on the PATH even when it cannot run.
        if subprocess.run([python, "-V"], capture_output=True).returncode == 0:
            return _run(python, "-m", "venv", folder)
    require(shutil.which("micromamba"), "Python 3.9 or micromamba, for psiTurk")
    return _run("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", "python=3.9", "pip")


def _run(*command):
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
