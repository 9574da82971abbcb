import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress

import psutil
import pytest

from projects import assert_same_rasters


def started(project, until):
    """A run that has just announced this job."""
    arguments = [sys.executable, "-m", "resurvey", "run", project.save(), "--cores", "1"]
    run = subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, start_new_session=True)
    assert any(until in line for line in run.stderr)
    return run


def test_a_killed_run_goes_on_and_a_second_is_refused(project):
    project.config["compute"] = {"tile": 8, "shards": 3}
    project.run()
    expected, field = project.rasters(), project.contents("field/**/*")
    shutil.rmtree(project.folder / "results")

    with started(project, "writing the rasters") as run:
        run.send_signal(signal.SIGSTOP)
        assert "Another run is working" in project.run(fails=True)
        run.kill()
    said = project.run()
    assert "fitting" not in said and "predicting" not in said
    assert_same_rasters(project.rasters(), expected)
    assert project.contents("field/**/*") == field
    assert not project.contents(".snakemake/scripts/*") and not project.contents("results/**/.*/**/*")


def slow_job(run):
    """The process of the job that is fitting."""
    while True:
        for child in psutil.Process(run.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if child.ppid() != run.pid and sum(child.cpu_times()[:2]) > 1:
                    return child
        assert run.poll() is None
        time.sleep(0.05)


@pytest.mark.skipif(sys.platform != "linux", reason="jobs are forks only there")
@pytest.mark.parametrize(("victim", "words"), [("group", "Stopped. The same command"), ("job", "memory runs out")])
def test_ctrl_c_and_a_killed_job_get_one_line(project, victim, words):
    project.config["models"] = {"forest": {"method": "random_forest", "trees": 10_000}}
    with started(project, "fitting") as run:
        job = slow_job(run)
        os.killpg(run.pid, signal.SIGINT) if victim == "group" else job.kill()
        said = run.stderr.read()
    assert run.returncode == 1 and words in said.splitlines()[-1] and "Error" not in said and "Traceback" not in said


def test_a_damaged_result_is_named(project):
    project.run()
    prediction = project.folder / "results/round-1/value/prediction.tif"
    os.truncate(prediction, prediction.stat().st_size - 500)
    said = project.run(fails=True)
    assert "prediction.tif" in said and "delete it and run again" in said


def test_a_truncated_raster_gives_no_map(project):
    os.truncate(project.folder / "a.tif", 900)
    assert "a.tif" in project.run(fails=True)
    assert not project.rasters()


def slurm_answers():
    try:
        return subprocess.run(["scontrol", "ping"], capture_output=True, timeout=5).returncode == 0
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return False


@pytest.mark.skipif(not slurm_answers(), reason="needs a Slurm cluster")
def test_slurm_gives_the_rasters_of_a_local_run(project):
    project.run()
    expected = project.rasters()
    shutil.rmtree(project.folder / "results")
    project.config["compute"] = {"tile": 8, "shards": 2}
    without_accounting = ("--slurm-status-command", "squeue", "--slurm-no-account")
    small_and_quick = ("--max-threads", "2", "--slurm-init-seconds-before-status-checks", "2")
    project.run("--profile", "slurm", *small_and_quick, *without_accounting)
    assert_same_rasters(project.rasters(), expected)
    jobs = subprocess.check_output(["squeue", "--me", "--states", "all", "--format", "%k"], text=True)
    assert "rule_predict_wildcards_1_value_1" in jobs
