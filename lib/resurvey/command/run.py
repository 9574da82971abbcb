"""`resurvey run`: Snakemake on the packaged workflow, with short progress in place of its own output."""

import errno
import logging
import os
import signal
import sys
from pathlib import Path

from snakemake.cli import args_to_api, parse_args
from snakemake.logging import logger
from snakemake.settings.enums import Quietness

from resurvey.bundled import BUNDLE, SNAKEFILE
from resurvey.engine.job import FULL_DISK
from resurvey.engine.lock import LAUNCHED, hold_project
from resurvey.engine.warm import start_server
from resurvey.layout import Layout
from resurvey.parallel import usable_cores

OPTIONS = ("--snakefile", str(SNAKEFILE), "--scheduler", "greedy", "--nolock", "--rerun-incomplete")
"""The default scheduler starts a solver for each choice of job. The lock is our own: see `engine.lock`."""


class Progress(logging.Filter):
    """Prints one line a job, and keeps what went wrong: the logs of failed jobs, or else Snakemake's own errors."""

    def __init__(self) -> None:
        super().__init__()
        self.jobs, self.interrupted = 0, False
        self.failures: list[str] = []
        self.errors: list[str] = []

    def filter(self, record: logging.LogRecord) -> bool:
        event = str(getattr(record, "event", ""))
        if event == "job_info":
            self.jobs += 1
            if message := getattr(record, "rule_msg", None):
                print(message, file=sys.stderr)
        elif event == "job_error":
            logs = [Path(str(log)) for log in getattr(record, "log", [])[:1]]
            self.failures += [log.read_text(encoding="utf-8").strip() for log in logs if log.is_file()]
        elif record.levelno >= logging.ERROR:
            self.errors.append(record.getMessage())
        return True

    def cause(self) -> str:
        errors = "\n".join(self.errors)
        if os.strerror(errno.ENOSPC) in errors:
            errors = FULL_DISK
        return "\n".join(dict.fromkeys(filter(None, self.failures))) or errors

    def interrupt(self, *_: object) -> None:
        """Snakemake would report Ctrl-C as failed jobs."""
        self.interrupted = True
        raise KeyboardInterrupt


def run(project: Path, options: list[str]) -> int:
    """Run in the working directory, which the user knows as `project`."""
    parser, given = parse_args([*OPTIONS, *_with_profiles(options)])
    if given.directory:
        os.chdir(given.directory)
        project, given.directory = project / given.directory, None
    given.cores = given.cores or (None if given.jobs else usable_cores())
    if given.dryrun:
        return 0 if args_to_api(given, parser) else 1

    hold_project()
    os.environ[LAUNCHED] = "1"
    for script in Path(".snakemake/scripts").glob("tmp*.py"):  # left by a killed run
        script.unlink()
    if not Layout().summary.is_file():  # there will be jobs, so their imports can run beside the checks
        start_server()
    progress = Progress()
    if not given.verbose:
        given.quiet = {Quietness.ALL}
    logger.addFilter(progress)
    signal.signal(signal.SIGINT, progress.interrupt)
    succeeded = args_to_api(given, parser)
    if progress.interrupted:
        raise KeyboardInterrupt
    if not succeeded:
        print(progress.cause(), file=sys.stderr)
        return 1
    if not (given.targets or given.until or given.report or given.lint) and Layout().summary.is_file():
        print("" if progress.jobs else "Nothing to be done.\n", file=sys.stderr)
        summary = Layout().summary.read_text(encoding="utf-8")
        print(summary.replace(f"Report: {Layout().report}", f"Report: {Layout(project).report}"))
    return 0


def _with_profiles(options: list[str]) -> list[str]:
    """`--profile slurm` means the packaged profile, unless the project has a folder of that name."""
    packaged = BUNDLE / "profiles" / "slurm"
    return [
        str(packaged) if (before, option) == ("--profile", "slurm") and not Path(option).exists() else option
        for before, option in zip(["", *options], options, strict=False)
    ]
