"""Telling a folder's layout. To add one, write a module in `layouts/` and list it here."""

from pathlib import Path

from pitfalls.taxonomy.errors import PitfallsError
from pitfalls.telemetry.layouts import nezha, openrca, openrca2, otlp, rcaeval
from pitfalls.telemetry.recording import Recording

_LAYOUTS = (nezha, openrca, openrca2, rcaeval, otlp)


def find_recording(folder: Path) -> Recording:
    """The one that the folder holds. In OpenRCA's layout it may be a day's folder, or `telemetry` if that has one."""
    folder = folder.absolute()
    if folder.parent.name == "telemetry":
        found = [day for day in openrca.recordings(folder.parent.parent) if day.name == folder.name]
    else:
        found = openrca.recordings(folder.parent) if folder.name == "telemetry" else []
    first, *others = found or find_recordings(folder)
    if others:
        raise PitfallsError(f"{folder} holds {len(others) + 1:,} recordings. Name the folder of one.")
    return first


def find_recordings(folder: Path) -> list[Recording]:
    """Those of the first layout that fits the folder, or the only folder in it, as an archive leaves one."""
    if not folder.is_dir():
        raise PitfallsError(f"{folder} is not a folder. Unpack an archive first.")
    inner = [path for path in folder.iterdir() if path.is_dir() and not path.name.startswith(".")]
    for layout in _LAYOUTS:
        for place in [folder, *inner] if len(inner) == 1 else [folder]:
            if found := layout.recordings(place.resolve()):
                return list(found)
    raise PitfallsError(
        f"{folder} holds no telemetry as Nezha, OpenRCA, OpenRCA 2.0, RCAEval or OTLP JSON lay it out. "
        "Name one dataset's top folder, such as the one that holds rca_data/ or telemetry/."
    )
