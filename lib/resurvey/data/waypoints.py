"""A plan's sites and route for GPS units, phones and a GIS."""

import re
from collections.abc import Sequence
from html import escape
from io import BytesIO
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import geopandas
import pandas as pd
from gpxpy import gpx

Route = Sequence[tuple[str, float, float]]
"""Stops in order: name, longitude, latitude."""

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
GPX_SYMBOLS = {"base": "Flag, Blue", "spare": "Flag, Red"}
KML_COLOURS = {"base": "ffb27200", "spare": "ff009fe6"}


def _description(site: dict[str, Any]) -> str:
    """Such as `spare 2; stratum: forest`."""
    facts = [f"{site['role']} {site['order']}"]
    for name in ("purpose", "stratum", "unit", "rank", "replaces"):
        if not pd.isna(value := site.get(name)):
            facts.append(f"{name}: {value:g}" if isinstance(value, float) else f"{name}: {value}")
    return NOT_IN_XML.sub(" ", "; ".join(facts))


def _longitude(degrees: float) -> float:
    """GPX allows -180 up to, but without, 180."""
    return degrees if -180 <= degrees < 180 else round((degrees + 180) % 360 - 180, 8)


def write_gpx(sites: pd.DataFrame, route: Route, name: str, path: Path) -> None:
    """GPX 1.1 with a named waypoint for each site, and the route."""
    document = gpx.GPX()
    document.name, document.creator = name, "resurvey"
    document.waypoints = [
        gpx.GPXWaypoint(
            site["lat"],
            _longitude(site["lon"]),
            name=site["site_id"],
            description=_description(site),
            symbol=GPX_SYMBOLS[site["role"]],
            type=site["role"],
        )
        for site in sites.to_dict("records")
    ]
    document.routes = [gpx.GPXRoute(name)]
    document.routes[0].points = [
        gpx.GPXRoutePoint(float(lat), _longitude(float(lon)), name=stop) for stop, lon, lat in route
    ]
    path.write_text(document.to_xml("1.1"), encoding="utf-8")


def _add(parent: ElementTree.Element, *tags: str, text: str | None = None) -> ElementTree.Element:
    """Nest new elements, and return the innermost."""
    for tag in tags:
        parent = ElementTree.SubElement(parent, tag)
    parent.text = text
    return parent


def write_kml(sites: pd.DataFrame, route: Route, name: str, path: Path) -> None:
    """KML 2.2 with a placemark for each site, coloured by role, and the route as a line."""
    root = ElementTree.Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = _add(root, "Document")
    _add(document, "name", text=name)
    for role, colour in KML_COLOURS.items():
        _add(ElementTree.SubElement(document, "Style", id=role), "IconStyle", "color", text=colour)
    folder = _add(document, "Folder")
    _add(folder, "name", text="sites")
    for site in sites.to_dict("records"):
        mark = _add(folder, "Placemark")
        _add(mark, "name", text=site["site_id"])
        _add(mark, "description", text=escape(_description(site), quote=False))  # viewers read descriptions as HTML
        _add(mark, "styleUrl", text=f"#{site['role']}")
        _add(mark, "Point", "coordinates", text=f"{_longitude(site['lon']):.8f},{site['lat']:.8f}")
    if len(route) > 1:
        folder = _add(document, "Folder")
        _add(folder, "name", text="route")
        mark = _add(folder, "Placemark")
        _add(mark, "name", text="route")
        line = _add(mark, "LineString")
        _add(line, "tessellate", text="1")
        _add(line, "coordinates", text=" ".join(f"{_longitude(lon):.8f},{lat:.8f}" for _, lon, lat in route))
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(path, encoding="utf-8", xml_declaration=True)


def write_geopackage(sites: pd.DataFrame, crs: Any, path: Path) -> None:
    """The sites as one layer of points in the grid's CRS."""
    places = geopandas.points_from_xy(sites["x"], sites["y"])
    content = BytesIO()  # on a full disk, SQLite would complain of something else
    geopandas.GeoDataFrame(sites, geometry=places, crs=crs).to_file(content, layer="sites", driver="GPKG")
    path.write_bytes(content.getvalue())
