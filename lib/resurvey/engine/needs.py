"""Threads, memory and run time to ask a scheduler for, from the size of a job's input.

The costs are several times those measured (see docs/performance.md), and each further attempt asks for more.
"""

from math import ceil
from typing import Any

from resurvey.engine.jobs import Jobs

MOST_THREADS = 64
CELLS_A_THREAD = 100_000
BASE_MEGABYTES, BASE_MINUTES = 1200, 10
SECONDS_A_MILLION_VALUES = {"stack": 0.5, "components": 0.3, "predict": 5, "apply": 6, "assemble": 0.5}
SECONDS_A_MILLION_VALUES |= {"fit": 300, "rehearse": 5_000}
"""A value is one layer in one cell, or for `fit` and `rehearse` in one sample of one fit or round."""


class Needs:
    """Each method gives a function of the wildcards or a number, as a rule's `threads` and `resources` take them."""

    def __init__(self, jobs: Jobs) -> None:
        self.outline, self.shards, self.tile = jobs.outline, jobs.shards, jobs.config.compute.tile
        self.samples = max((entry.samples for entry in jobs.outline.rounds), default=0)
        rehearsal = jobs.config.rehearsal
        largest = self.samples + rehearsal.rounds * jobs.config.rehearsal_size(self.samples)
        self.rehearsed = largest * rehearsal.rounds * len(rehearsal.designs)
        self.layers = max(len(self.outline.layers), 5)
        self.fits = jobs.config.validation.fold_count(self.samples) + 1
        self.fold_threads = min(self.fits, MOST_THREADS)
        self.grid_threads = min(ceil(self.outline.inside / CELLS_A_THREAD), MOST_THREADS)

    def memory(self, wildcards: Any, attempt: int, threads: int) -> int:
        """Megabytes: the libraries, the samples, and for each thread a few copies of a tile or of the samples."""
        points = max(min(self.tile**2, self.outline.cells), 5 * self.samples)
        return attempt * ceil(BASE_MEGABYTES + threads * points * (self.layers + self.outline.classes + 10) * 32 / 1e6)

    def runtime(self, rule: str) -> Any:
        """Minutes. Rules without a cost of their own pass over the grid about once."""
        points = {
            "fit": self.samples * self.fits,
            "rehearse": self.rehearsed,
            "predict": self.outline.inside / self.shards,
        }
        seconds = points.get(rule, self.outline.cells) * self.layers / 1e6 * SECONDS_A_MILLION_VALUES.get(rule, 0.3)
        return lambda wildcards, attempt: attempt * ceil(BASE_MINUTES + seconds / 60)
