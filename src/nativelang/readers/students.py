"""Whose text a file is, going by the names that Moodle, Canvas and Google Classroom give to submissions."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import PurePosixPath

_MOODLE = re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_")  # on a folder or a file
_CANVAS = re.compile(r"(?P<name>[^\W\dA-Z]+?)(?:_LATE)?_(?P<id>\d+)_(?:\d{3,}_.+|(?:text|link)\.html)$")


def _by_pattern(names: Sequence[str], pattern: re.Pattern[str]) -> dict[str, tuple[str, int]]:
    found, ids = {}, defaultdict(set)
    for name in names:
        parts = name.split("/")
        matches = ((at, pattern.match(part)) for at, part in enumerate(parts))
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
        # "Essay - draft" and "Essay - 2" name nobody.
        students = {one for one in found.values() if re.search(r"[^\W\d]", one)}
        if title and count > max(1, len(names) / 2) and len(students) > 0.75 * count:
            return {name: (student, name.count("/")) for name, student in found.items()}
    return {}


def named_students(names: Sequence[str], in_own_folders: bool = False) -> dict[str, tuple[str, int]]:
    """For each path that names a student: the student, and the number of folders above that name.

    Where each writer has a folder, only Moodle's names are sure enough to count for more.
    """
    by_moodle = _by_pattern(names, _MOODLE)
    return by_moodle if by_moodle or in_own_folders else _by_pattern(names, _CANVAS) or _by_title(names)
