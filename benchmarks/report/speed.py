"""Wall time of the whole `phonadapt report` command, three times over.

python -m benchmarks.report.speed DATA

DATA may also be a number of listeners, for a simulated Experiment 2.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.analysis.studies import study


def main(source):
    with tempfile.TemporaryDirectory() as folder:
        if source.isdigit():
            table, source = study(0, int(source), experiment=2), Path(folder) / "trials.csv"
            table.to_csv(source, index=False)
        for _ in range(3):
            began = time.perf_counter()
            command = [sys.executable, "-m", "phonadapt", "report", source, "--out", Path(folder) / "r.html"]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            print(f"{time.perf_counter() - began:.1f} s", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
