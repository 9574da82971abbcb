"""IDW and local kriging with variance beside gstat and PyKrige: one core each, with agreement checked.

A second table shows how the cost of each automatic interpolator grows with the samples.
gstat needs `Rscript` on the PATH, and PyKrige the `bench` extra. A peer that is absent is left out.
"""

import argparse
import time
from importlib.util import find_spec

import numpy as np
from scipy.spatial import KDTree
from threadpoolctl import threadpool_limits

from benchmarks.peers import HAS_R, in_r
from resurvey.models.idw import InverseDistance
from resurvey.models.kernel import GaussianKernel
from resurvey.models.kriging import Kriging
from resurvey.models.process import GaussianProcess
from resurvey.models.variogram import Variogram
from resurvey.points import Points

SIDE = 10_000
LAYERS = 20
VARIOGRAM = Variogram("spherical", nugget=0.2, partial_sill=1.0, range=2000)
WORK = [("idw", 16), ("kriging", 16), ("kriging", 32)]
PYKRIGE_CELLS = 8192  # it holds a matrix of cells by samples, so it is timed on a part and scaled up
GSTAT = """
suppressMessages(library(gstat))
samples <- load("samples", c("x", "y", "z"))
cells <- load("cells", c("x", "y"))
sp::coordinates(samples) <- ~ x + y
sp::coordinates(cells) <- ~ x + y
model <- if (arguments[1] == "kriging") vgm(1, "Sph", 2000, 0.2)
seconds <- cpu(map <- krige(z ~ 1, samples, cells, model, nmax = as.integer(arguments[2]), debug.level = 0))
writeBin(c(seconds, map$var1.pred, as.double(map$var1.var)), "result")
"""


def with_resurvey(method, count, places, values, cells):
    model = InverseDistance(2, count) if method == "idw" else Kriging(VARIOGRAM, count)
    model.fit(Points.of(places), values).estimate(Points.of(cells[:10]))  # loads the compiled kernels
    start = time.process_time()
    mean, spread = model.fit(Points.of(places), values).estimate(Points.of(cells))
    return time.process_time() - start, np.array([mean] if spread is None else [mean, spread**2])


def with_gstat(method, count, places, values, cells):
    result = in_r(GSTAT, method, count, samples=np.column_stack([places, values]), cells=cells)
    return result[0], result[1:].reshape(2, -1)


def with_pykrige(method, count, places, values, cells):
    from pykrige.ok import OrdinaryKriging

    parameters = {"psill": VARIOGRAM.partial_sill, "range": VARIOGRAM.range, "nugget": VARIOGRAM.nugget}
    model = OrdinaryKriging(*places.T, values, "spherical", parameters)
    part, start = cells[:PYKRIGE_CELLS], time.process_time()
    layers = model.execute("points", *part.T, backend="C", n_closest_points=count)
    return (time.process_time() - start) * len(cells) / len(part), np.array(layers)


def untied(count, places, cells):
    """Cells whose last neighbour is nearer than the next in single precision too. Elsewhere a peer may take either."""
    last, following = KDTree(places).query(cells, [count, count + 1])[0].T
    return following - last > np.finfo("float32").eps * last


def compare(method, count, *data):
    seconds, layers = with_resurvey(method, count, *data)
    peers = {"gstat": with_gstat} if HAS_R else {}
    if method == "kriging" and find_spec("pykrige") and len(data[0]) <= 5000:
        peers["PyKrige"] = with_pykrige
    label = f"| {method}, {count} neighbours | {len(data[0]):,} | {seconds:.2f} |"
    if not peers:
        print(label, "none found | | | | |")
    clear = untied(count, data[0], data[2])
    for name, peer in peers.items():
        theirs, expected = peer(method, count, *data)
        gap = np.abs(layers[:, : expected.shape[1]] - expected[: len(layers)])[:, clear[: expected.shape[1]]].max()
        print(label, f"{name} | {theirs:.2f} | {theirs / seconds:.1f} | {4 if name == 'gstat' else 2} | {gap:.0e} |")
        if not gap < 1e-6:
            raise SystemExit(f"{method} disagrees with {name}")


def survey(size):
    rng = np.random.default_rng(size)
    places = rng.uniform(0, SIDE, (size, 2))
    return places, np.sin(places / 900).sum(axis=1) + rng.normal(0, 0.4, size)


def with_layers(places):
    layers = np.random.default_rng(0).normal(size=(len(places), LAYERS))
    return Points(places, layers, tuple(f"layer_{number}" for number in range(LAYERS)), {})


def growth(sizes, cells):
    print(f"\n| Model, with {LAYERS} layers | Samples | CPU seconds to fit | Microseconds a cell |\n|---|---|---|---|")
    for model in (InverseDistance(), GaussianKernel(), Kriging(), GaussianProcess()):
        for index, size in enumerate([400, *sizes]):  # the first loads the compiled kernels
            places, values = survey(size)
            points, start = with_layers(places), time.process_time()
            model.fit(points, values + np.sin(points.covariates[:, :3]).sum(axis=1))
            fitted = time.process_time()
            model.estimate(cells)
            each = (time.process_time() - fitted) / len(cells) * 1e6
            if index:
                print(f"| {type(model).__name__} | {size:,} | {fitted - start:.2f} | {each:.1f} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samples", type=int, nargs="*", default=[200, 2000, 20_000])
    parser.add_argument("--growth", type=int, nargs="*", default=[2000, 10_000, 100_000], help="samples")
    parser.add_argument("--side", type=int, default=512, help="cells along the grid's side")
    arguments = parser.parse_args()
    centres = (np.arange(arguments.side) + 0.5) * SIDE / arguments.side
    cells = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
    print("| Work | Samples | CPU seconds | Peer | Its seconds | Speed-up | Target | Largest difference |")
    print("|---|---|---|---|---|---|---|---|")
    for size in arguments.samples:
        for method, count in WORK:
            compare(method, count, *survey(size), cells)
    growth(arguments.growth, with_layers(cells[len(cells) // 2 :][:32_768]))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
