"""The package as users get it: built, and installed away from the checkout."""

import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

ROOT = Path(__file__).parents[2]


def call(*command, **options):
    done = subprocess.run([str(part) for part in command], capture_output=True, text=True, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def repository(folder):
    """The checkout as it stands, committed to a repository of its own."""
    for name in call("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    call("git", "init", cwd=folder)
    call("git", "add", ".", cwd=folder)
    call(
        "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "-m", "copy", cwd=folder
    )
    return folder


def wheel(folder):
    call(sys.executable, "-m", "build", "--wheel", "--outdir", folder / "dist", repository(folder / "source"))
    return next((folder / "dist").glob("*.whl"))


def install(source, folder):
    """Returns the command. Libraries are borrowed from this environment, without its editable hooks."""
    call(sys.executable, "-m", "venv", "--without-pip", folder)
    call(sys.executable, "-m", "pip", "--python", folder / "bin" / "python", "install", "--no-deps", source)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder / "bin" / "phonadapt"
