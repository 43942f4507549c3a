"""A Python that has only the libraries of a list of requirements."""

import importlib.metadata

from packaging.requirements import Requirement


def requirements(path):
    return [line for line in path.read_text().splitlines() if not line.startswith("#")]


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
