"""Time each command on a rehearsed Experiment 2 of the usual size, and on one ten times as large.

python -m benchmarks.commands [LISTENERS ...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.studies import Server

COMMANDS = [
    "--help",
    "check study",
    "status study --include-tests",
    "export study --out data --include-tests",
    "export study --out book --format xlsx --include-tests",
    "bundle study --out study.zip --include-tests",
    "backup study --out backup.zip",
    "restore backup.zip restored",
    "fit data",
    "fit data --model hierarchical",
    "compare data",
    "report data --out report.html",
    "simulate study",
]


def measure(command: str, folder: Path) -> str:
    began = time.perf_counter()
    arguments = [sys.executable, "-m", "phonadapt", *command.split()]
    process = subprocess.Popen(arguments, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"phonadapt {command} failed")
    seconds, cpu = time.perf_counter() - began, used.ru_utime + used.ru_stime
    return f"{seconds:7.2f} s {cpu:7.2f} s CPU {used.ru_maxrss / 1024:5.0f} MB  {command}"


def main(sizes: list[int]) -> None:
    for listeners in sizes:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            print(f"{listeners} listeners; load average {os.getloadavg()[0]:.1f}")
            print(measure("new study --from experiment2", folder), flush=True)
            server = Server(folder / "study").start()
            try:
                print(measure(f"rehearse {server.url} --listeners {listeners} --seed 8", folder), flush=True)
            finally:
                server.kill()
            for command in COMMANDS:
                print(measure(command, folder), flush=True)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [120, 1200])
