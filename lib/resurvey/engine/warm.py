"""Starts local jobs as forks of one process that has imported the libraries already.

A new interpreter spends one to two seconds on imports, which is more than most jobs of a small survey take. A fork is
still a process of its own, and runs the very script that Snakemake wrote for the job.
"""

import multiprocessing
import multiprocessing.forkserver
import runpy
import signal
import sys
from pathlib import Path
from subprocess import CalledProcessError
from typing import Any

from snakemake.script import PythonScript

RULE_SCRIPT = "resurvey.engine.job"
KILLED = "was killed, as happens when memory runs out. Run again with fewer `--cores` or a smaller `compute.tile`."


def start_server() -> bool:
    """Whether the process to fork from runs. Its jobs get the environment that holds at the first call."""
    if sys.platform != "linux":  # system libraries elsewhere do not survive a fork
        return False
    multiprocessing.forkserver.set_forkserver_preload(["resurvey.engine.preload"])
    try:
        multiprocessing.forkserver.ensure_running()
    except OSError:  # no place for its socket
        return False
    return True


def start_jobs_warm() -> None:
    """Jobs in another software environment, those of other workflows, and all on macOS start as usual."""
    if not start_server():
        return
    context, start_cold = multiprocessing.get_context("forkserver"), PythonScript.execute_script

    def execute_script(script: Any, path: str, edit: bool = False) -> None:
        if script.conda_env or script.container_img or script.env_modules or RULE_SCRIPT not in script.source:
            start_cold(script, path, edit)
            return
        job = context.Process(target=runpy.run_path, args=(path,))
        job.start()
        job.join()
        if job.exitcode == -signal.SIGKILL:
            Path(script.log[0]).write_text(f"The job {Path(script.log[0]).stem} {KILLED}\n")
        if job.exitcode:
            raise CalledProcessError(job.exitcode, path)

    PythonScript.execute_script = execute_script  # type: ignore[assignment]
