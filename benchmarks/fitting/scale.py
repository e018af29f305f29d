"""Time and peak memory of the whole `phonadapt fit` command, on simulated Experiment 2 tables.

python -m benchmarks.fitting.scale [LISTENERS...]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.analysis.studies import study


def main(sizes):
    print("listeners   file MB   wall s   CPU s   peak MB")
    for listeners in sizes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "trials.csv"
            for start in range(0, listeners, 100):  # in parts, since a child's peak starts at its parent's
                part = study(start, min(100, listeners - start), experiment=2)
                part["participant"] += f"-{start}"
                part.to_csv(path, mode="a", header=not start, index=False)
            began = time.perf_counter()
            child = subprocess.Popen(
                [sys.executable, "-m", "phonadapt", "fit", path], stdout=subprocess.DEVNULL
            )
            _, status, usage = os.wait4(child.pid, 0)
            if status:
                sys.exit("The fit failed.")
            print(
                f"{listeners:9,}{path.stat().st_size / 1e6:10.0f}{time.perf_counter() - began:9.1f}"
                f"{usage.ru_utime + usage.ru_stime:8.1f}{usage.ru_maxrss / 1024:10.0f}",
                flush=True,
            )


if __name__ == "__main__":
    main([*map(int, sys.argv[1:])] or [100, 1000, 10_000])
