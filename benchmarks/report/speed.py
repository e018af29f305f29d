"""Wall time of the whole `phonadapt report` command, and the CPU time of its main process.

python -m benchmarks.report.speed DATA

DATA may also be a number of listeners, for a simulated Experiment 2.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.analysis.studies import study

COMMAND = "import time, phonadapt.cli as cli; cli.main(standalone_mode=False); print(time.process_time())"


def main(source):
    with tempfile.TemporaryDirectory() as folder:
        if source.isdigit():
            table, source = study(0, int(source), experiment=2), Path(folder) / "trials.csv"
            table.to_csv(source, index=False)
        for _ in range(3):
            began = time.perf_counter()
            command = [sys.executable, "-c", COMMAND, "report", source, "--out", Path(folder) / "r.html"]
            cpu = float(subprocess.run(command, check=True, capture_output=True).stdout.split()[-1])
            print(f"wall {time.perf_counter() - began:.1f} s, main process {cpu:.1f} s of CPU", flush=True)


if __name__ == "__main__":
    main(sys.argv[1])
