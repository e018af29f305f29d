"""How the hierarchical fit and the comparison grow with the listeners of a simulated Experiment 2.

python -m benchmarks.hierarchical.scale
"""

import resource
import time

from phonadapt_analysis import fit, read
from phonadapt_analysis.comparison import compare
from tests.planning.simulated import simulated


def cpu_seconds(work, *arguments, **options):
    began = time.process_time()
    work(*arguments, **options)
    return time.process_time() - began


if __name__ == "__main__":
    for listeners in (32, 320):
        data = read(simulated("experiment2", listeners))
        fitting, comparing = cpu_seconds(fit, data, model="hierarchical"), cpu_seconds(compare, data)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{listeners} listeners: fit {fitting:.1f} s, compare {comparing:.1f} s of CPU; {peak:.0f} MB")
