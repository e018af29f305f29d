"""The range of Pythons and libraries that phonadapt claims, and its lock file."""

import json
import os
import shutil
import ssl
import sys
import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.support.installing import call
from tests.support.programs import require
from tests.support.studies import Server

CHECKOUT = Path(__file__).parents[2]
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
SOURCES = ("analysis", "app", "migrations", "static", "templates")
CASES = [(sys.executable, "lowest-direct"), (os.environ.get("NEWEST_PYTHON"), "highest")]


@pytest.mark.parametrize(("python", "resolution"), CASES, ids=[resolution for _, resolution in CASES])
def test_f39_a_study_runs_to_its_export_at_each_end_of_the_range(python, resolution, tmp_path):
    require(python, "the path of the newest Python in NEWEST_PYTHON")
    source, study, venv = tmp_path / "source", tmp_path / "study", tmp_path / "venv"
    for name in SOURCES:
        shutil.copytree(CHECKOUT / name, source / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(CHECKOUT / name, source)
    trusted = ssl.get_default_verify_paths().cafile  # uv would otherwise trust only its own list
    uv, env = [sys.executable, "-m", "uv"], os.environ | ({"SSL_CERT_FILE": trusted} if trusted else {})
    call(*uv, "venv", "--python", python, "--no-python-downloads", venv)
    wheels_only = ["--only-binary", ":all:", "--resolution", resolution]
    call(*uv, "pip", "install", "--python", venv, *wheels_only, "-r", source / "pyproject.toml", env=env)
    call(*uv, "pip", "install", "--python", venv, "--no-deps", source, env=env)

    phonadapt = venv / "bin" / "phonadapt"
    call(phonadapt, "new", study, "--from", "demo")
    server = Server(study, command=[phonadapt]).start()
    try:
        call(phonadapt, "rehearse", server.url, "--listeners", 4)
    finally:
        server.kill()
    call(phonadapt, "export", study, "--out", tmp_path / "export", "--include-tests")
    assert json.loads(call(phonadapt, "fit", tmp_path / "export", "--json", "--keep-all"))["listeners"] >= 3


def test_the_lock_file_pins_every_dependency_within_its_range():
    lines = (CHECKOUT / "requirements.lock").read_text().splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    locked = {pin.name: str(pin.specifier).removeprefix("==") for pin in pins}
    extras = [line for extra in PROJECT["optional-dependencies"].values() for line in extra]
    for needed in map(Requirement, PROJECT["dependencies"] + extras):
        version = locked.get(canonicalize_name(needed.name))
        assert version and version in needed.specifier, f"{needed}: remake the lock, by its first line"
