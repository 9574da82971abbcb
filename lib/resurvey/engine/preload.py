"""Importing this module readies a process for jobs to be forked from it."""

import gc
import pkgutil
import signal
from importlib import import_module

from resurvey.engine.job import limit_libraries

_handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the run to report
limit_libraries()
gc.disable()
for _stage in pkgutil.iter_modules(import_module("resurvey.stages").__path__):
    import_module(f"resurvey.stages.{_stage.name}")
for _library in ("snakemake.cli", "snakemake.iocontainers", "geopandas"):
    import_module(_library)
import_module("numba.core.registry").cpu_target.target_context.refresh()  # else paid at each job's first kernel
gc.freeze()
gc.enable()
signal.signal(signal.SIGINT, _handler)
