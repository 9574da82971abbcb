"""Jobs keep to their threads, whatever the environment asks of the libraries."""

import os
import subprocess
import sys

import pytest

GREEDY = {f"{library}_NUM_THREADS": "8" for library in ("OMP", "OPENBLAS", "NUMBA", "GDAL")} | {"RESURVEY_THREADS": "8"}
JOB = """
import sys
from types import SimpleNamespace
from resurvey.engine.job import running

rule = SimpleNamespace(log=["job.log"], threads=int(sys.argv[1]), params=SimpleNamespace(job={"project": "."}))
with running(rule):
    import numba, sklearn.ensemble, threadpoolctl
    from rasterio.env import get_gdal_config
    from resurvey.parallel import ordered_map, thread_count

    pools = {pool["num_threads"] for pool in threadpoolctl.threadpool_info()}
    print(*pools, numba.config.NUMBA_NUM_THREADS, get_gdal_config("GDAL_NUM_THREADS"))
    print(thread_count(), *set(ordered_map(lambda _: thread_count(), range(9))))
"""


def printed(code, *arguments, **options):
    return subprocess.check_output([sys.executable, "-c", code, *arguments], text=True, **options).split()


@pytest.mark.parametrize("threads", ["1", "3"])
def test_only_the_jobs_own_threads_work(tmp_path, threads):
    assert printed(JOB, threads, cwd=tmp_path, env=os.environ | GREEDY) == ["1", "1", "1", threads, "1"]


@pytest.mark.skipif(sys.platform != "linux", reason="needs processor affinity")
def test_all_cores_means_those_that_the_process_may_use(monkeypatch):
    monkeypatch.delenv("RESURVEY_THREADS", raising=False)
    pinned = "import os; os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])"
    assert printed(f"{pinned}; from resurvey.parallel import thread_count; print(thread_count())") == ["1"]
