"""A Python that has only the libraries of a requirements file."""

import importlib.metadata
from pathlib import Path

from packaging.requirements import Requirement

import nativelang

SHORT_LIST = Path(nativelang.__file__).with_name("requirements-predict.txt")
SERVICE_LIST = SHORT_LIST.with_name("requirements-service.txt")


def requirements(path):
    found = []
    for line in path.read_text().splitlines():
        if line.startswith("-r "):
            found += requirements(path.with_name(line.removeprefix("-r ")))
        elif not line.startswith("#"):
            found.append(line)
    return found


def distributions(lines):
    """What pip would install for these, by name."""
    found, waiting = {}, [*lines]
    while waiting:
        needed = Requirement(waiting.pop())
        if needed.name not in found and (not needed.marker or needed.marker.evaluate({"extra": ""})):
            found[needed.name] = importlib.metadata.distribution(needed.name)
            waiting += found[needed.name].requires or []
    return found


def link_libraries(lines, folder):
    """A folder for the PYTHONPATH of `python -S`, which reads no other libraries."""
    folder.mkdir()
    for distribution in distributions(lines).values():
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (folder / top).exists():
                (folder / top).symlink_to(distribution.locate_file(top))
    return folder
