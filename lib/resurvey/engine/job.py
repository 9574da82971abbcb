"""The frame around every rule's script: its settings, its threads, its log and how it fails."""

import errno
import gc
import os
import resource
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter

from resurvey.config.project import Config, Target
from resurvey.config.samples import Variable
from resurvey.engine.lock import LAUNCHED, follow_run
from resurvey.engine.stamps import LIBRARY
from resurvey.errors import InputError
from resurvey.layout import Layout
from resurvey.progress import reporting

SINGLE_THREADED = ("OMP", "OPENBLAS", "GOTO", "MKL", "NUMEXPR", "NUMBA", "GDAL")
FULL_DISK = "The disk is full. Free some space and run again: finished work is kept."


class Job:
    """A rule's slice of the config and its other parameters, as attributes. What the rule did not pass is absent."""

    def __init__(self, parameters: dict[str, Any]) -> None:
        self.parameters = parameters
        self.layout = Layout(Path(parameters["project"]))

    def __getattr__(self, key: str) -> Any:
        value, field = self.parameters[key], Config.model_fields.get(key)
        return TypeAdapter(field.annotation).validate_python(value) if field and field.annotation else value

    @property
    def config(self) -> Config:
        return Config.model_validate(self.parameters["config"])

    @property
    def variables(self) -> dict[str, Variable]:
        return {name: Variable(**keys) for name, keys in self.parameters["variables"].items()}

    @property
    def target(self) -> Target:
        return self.targets[self.name]


def limit_libraries() -> None:
    """Call this before importing NumPy or numba, which read their settings only once."""
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in SINGLE_THREADED}, VECLIB_MAXIMUM_THREADS="1")
    if not os.access(LIBRARY, os.W_OK):
        os.environ.setdefault("NUMBA_CACHE_DIR", ".snakemake/resurvey/kernels")


@contextmanager
def running(snakemake: Any) -> Iterator[Job]:
    """Import the job's stage inside this block."""
    started, log = time.perf_counter(), Path(snakemake.log[0])
    follow_run()
    limit_libraries()
    os.environ["RESURVEY_THREADS"] = str(snakemake.threads)
    gc.set_threshold(100_000)  # imports make many objects and no garbage
    try:
        with reporting(log.stem):
            yield Job(snakemake.params.job)
        log.write_text(f"{time.perf_counter() - started:.2f} s, {peak_megabytes()} MB\n")
    except Exception as error:
        _fail(explain(error), log)
    except KeyboardInterrupt:  # the run says so itself
        sys.exit(1)
    gc.freeze()  # nothing is worth collecting on the way out


def peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> (20 if sys.platform == "darwin" else 10)


def explain(error: Exception) -> str:
    """What users can mend gets a message; a fault of ours gets its traceback."""
    if isinstance(error, InputError):
        return str(error)
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        return FULL_DISK
    if type(error).__name__ == "RasterioIOError":
        return f"A raster is damaged ({error.__cause__ or error}). If it lies in results/, delete it and run again."
    if isinstance(error, PermissionError):
        return f"{error.filename}: permission denied."
    return "".join(traceback.format_exception(error))


def _fail(message: str, log: Path) -> None:
    show = LAUNCHED not in os.environ
    try:
        log.write_text(f"{message}\n", encoding="utf-8")
    except OSError:  # a full disk
        show = True
    sys.exit(message if show else 1)
