"""Run a command on a terminal, as a person would, and watch how long it keeps them in the dark."""

import os
import pty
import re
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path


def run(command: str, folder: Path, env: Mapping[str, str] | None = None, until: str = "") -> str:
    """One line of figures. A server is stopped once it has printed `until`."""
    screen, terminal = pty.openpty()
    began = last = time.perf_counter()
    process = subprocess.Popen(
        [Path(sys.executable).with_name("phonadapt"), *command.split()],
        cwd=folder,
        env=os.environ | {"TERM": "xterm"} | dict(env or {}),
        stdin=subprocess.DEVNULL,
        stdout=terminal,
        stderr=terminal,
    )
    os.close(terminal)
    shown, silence, peak_kb = b"", 0.0, 0
    with suppress(OSError):  # how Linux says that the terminal has closed
        while not (until and until.encode() in shown) and (more := os.read(screen, 65_536)):
            now = time.perf_counter()
            shown, silence, last = shown[-2000:] + more, max(silence, now - last), now
            # Not wait4's figure, which starts from the size of this process.
            if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process.pid}/status").read_text()):
                peak_kb = int(found[1])
    if until:
        process.terminate()
    status = process.wait()
    seconds = (last if until else time.perf_counter()) - began
    os.close(screen)
    if status and not until:
        sys.exit(f"phonadapt {command} failed:\n{shown.decode(errors='replace')}")
    return f"{seconds:7.2f} s  silent {silence:4.1f} s  {peak_kb / 1024:5.0f} MB  {command}"
