"""Whose text a file is, going by the names that Moodle, Canvas and Google Classroom give to submissions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

_PLATFORMS = (
    re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_"),  # Moodle, on a folder or a file
    re.compile(r"(?P<name>[^\W\d]+?)(?:_LATE)?_(?P<id>\d+)_(?:\d{3,}_.+|(?:text|link)\.html)$"),  # Canvas
)


def _by_platform(names: Sequence[str]) -> dict[str, tuple[str, int]]:
    found, ids = {}, defaultdict(set)
    for name in names:
        parts = name.split("/")
        matches = ((at, pattern.match(part)) for at, part in enumerate(parts) for pattern in _PLATFORMS)
        if pair := next(((at, match) for at, match in matches if match), None):
            at, match = found[name] = pair
            ids[*parts[:at], match["name"]].add(match["id"])
    # Moodle's number changes with the assignment, so it only tells namesakes apart.
    shared = {key[-1] for key, numbers in ids.items() if len(numbers) > 1}
    return {
        name: (match["name"] + f" ({match['id']})" * (match["name"] in shared), at)
        for name, (at, match) in found.items()
    }


def _by_title(names: Sequence[str]) -> dict[str, tuple[str, int]]:
    """Classroom calls each copy "Student - Title", and an upload "Title - Student". Most share the title."""
    halves = {name: PurePosixPath(name).stem.partition(" - ")[::2] for name in names}
    for side in (1, 0):
        [(title, count)] = Counter(pair[side] for pair in halves.values()).most_common(1)
        found = {name: pair[1 - side] for name, pair in halves.items() if pair[side] == title}
        if (
            count > max(1, len(names) / 2)
            and title
            and all(re.search(r"[^\W\d]", one) for one in found.values())
        ):
            return {name: (student, name.count("/")) for name, student in found.items()}
    return {}


def named_students(names: Sequence[str]) -> dict[str, tuple[str, int]]:
    """For each path that names a student: the student, and the number of folders above that name."""
    return _by_platform(names) or _by_title(names)
