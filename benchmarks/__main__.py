"""`make bench`: resurvey beside its fastest peers. The statistical experiments run one by one: see their pages."""

import subprocess
import sys

TIMINGS = (
    "forests",
    "forests --leaf-size 1 --samples 2000 --layers 20",
    "mapping",
    "interpolators",
    "samples",
    "workflow --millions 4 16 --peer",
    "workflow --real --millions 1 --layers 5 --samples 200 --rough 1 --peer",
    "workflow --real --millions 1 --layers 100 --rough 0 --peer",
)

for timing in TIMINGS:
    print(f"\n## python -m benchmarks.{timing}\n", flush=True)
    subprocess.run([sys.executable, "-m", *f"benchmarks.{timing}".split()], check=True)
