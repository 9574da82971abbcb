"""What the data say about the jobs to run, known before any job starts.

Snakemake needs it each time it reads the Snakefile, so it is kept until the config, an input or the library changes.
"""

from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from resurvey.config.project import Config
from resurvey.engine.stamps import digest, library_digest, stamp
from resurvey.files import read_json, write_json
from resurvey.layout import Layout

KEPT = Path(".snakemake/resurvey/outline.json")


@dataclass(frozen=True)
class RoundOutline:
    """samples: the rows read up to this round. targets: those that it maps. skipped: why it maps no others.
    sheets: of the plans that those rows cite.
    """

    number: int
    sampled: bool
    planned: bool
    samples: int = 0
    targets: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    sheets: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Outline:
    """cells: of the grid. inside: about how many of them lie in the area. classes: the most that a target has.
    rounds: those that this run reaches. linked: by input path, the files that it refers to, as a VRT does.
    """

    cells: int
    inside: int
    classes: int
    layers: list[str]
    rounds: list[RoundOutline]
    notes: list[str]
    linked: dict[str, list[str]]


def outline_of(config: Config, layout: Layout) -> Outline:
    """Raises an `InputError` with all that is wrong with the inputs, as far as headers and tables show it."""
    with suppress(OSError, ValueError, KeyError):
        kept = read_json(layout.project / KEPT)
        if kept.pop("key") == _key(config, layout, kept["linked"]):
            return Outline(**kept | {"rounds": [RoundOutline(**entry) for entry in kept["rounds"]]})
    from resurvey.engine.preflight import preflight

    outline = preflight(config, layout)
    with suppress(OSError):  # it is only a cache
        write_json(layout.project / KEPT, {"key": _key(config, layout, outline.linked), **asdict(outline)})
    return outline


def _key(config: Config, layout: Layout, linked: dict[str, list[str]]) -> str:
    paths = [path for _, path in config.inputs()] + [file for files in linked.values() for file in files]
    return digest([config.given(), library_digest(), stamp([*paths, str(layout.field)])])
