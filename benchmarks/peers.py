"""Running the peers that are R packages. They need `Rscript` on the PATH, with conda-forge's r-gstat and r-ranger."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

HAS_R = bool(shutil.which("Rscript"))
PREAMBLE = """
arguments <- commandArgs(TRUE)
load <- function(name, columns) {
  numbers <- readBin(name, "double", file.size(name) / 8)
  setNames(as.data.frame(matrix(numbers, ncol = length(columns), byrow = TRUE)), columns)
}
cpu <- function(work) sum(system.time(work)[1:2])
"""


def in_r(script, *arguments, **matrices):
    """The numbers that a script writes to `result`. It can `load` each matrix by its name."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for name, matrix in matrices.items():
            matrix.astype(float).tofile(folder / name)
        (folder / "peer.R").write_text(PREAMBLE + script)
        subprocess.run(["Rscript", "peer.R", *map(str, arguments)], cwd=folder, check=True)
        return np.fromfile(folder / "result")
