"""Seeded damage to files: cuts, flipped bits, repeats, and values that parsers tend to trip on."""

import io
import os
import re
import zipfile
from contextlib import suppress
from random import Random

from support.user_files import zipped

from nativelang import InputError

EFFORT = int(os.environ.get("NATIVELANG_TEST_EFFORT", "1"))  # multiplies the rounds

_MARKS = [bytes([byte]) for byte in b"\0\xff\xc3\n\r\t \"',;:|<>&{}[]\\/=#*-"]
_MARKS += [
    b"<![",
    b"<!--",
    b"&#",
    b"\\ud83d",
    b"\\u0000",
    b"|||",
    b"\xef\xbb\xbf",
    b"[" * 2000,
    b"<p>" * 2000,
]
_VALUES = (
    b'null true 0 -1 1.5 1e999 NaN "" "x" [] [[]] [null] [1,2] {} {"a":1} *a &a \xc2\xb2 \xd9\xa3'.split()
)
_VALUES += [b"", b"9" * 20, b"9" * 5000]
_VALUE = re.compile(rb'"[^"\n]*"|\[[^][]*\]|\{[^{}]*\}|[\w.-]+')


def _changed(content, random):
    start = random.randrange(len(content) + 1)
    end = start + random.choice([1, 1, 2, 8, 60])
    kind = random.choice(["cut", "drop", "repeat", "flip", "fill", "mark", "value", "value", "value"])
    if kind == "value" and (values := list(_VALUE.finditer(content))):
        start, end = random.choice(values).span()
    part = content[start:end]
    middle = {
        "repeat": part * 3,
        "flip": bytes(byte ^ (1 << random.randrange(8)) for byte in part),
        "fill": random.choice([b"\0", b"\xff"]) * len(part),
        "mark": random.choice(_MARKS) + part,
        "value": random.choice(_VALUES),
    }
    return content[:start] + middle.get(kind, b"") + content[end:] * (kind != "cut")


def damaged(content, random):
    """A zip is most often damaged inside, since its checksums would otherwise keep the parser from it."""
    if content.startswith(b"PK") and random.random() < 0.6:
        archive = zipfile.ZipFile(io.BytesIO(content))
        parts = {name: archive.read(name) for name in archive.namelist()}
        [name] = random.choices([name for name in parts if re.search(r"content|document|sheet|s/", name)])
        return zipped(parts | {name: damaged(parts[name], random)})
    for _ in range(random.choice([1, 1, 2, 4])):
        content = _changed(content, random)
    return content


def check_survives(read, files, rounds):
    """`read()` takes the whole files, and gives a result or an InputError once one of them is damaged."""
    read()
    for seed in range(rounds * EFFORT):
        random = Random(seed)
        file = random.choice(files)
        whole = file.read_bytes()
        file.write_bytes(damaged(whole, random))
        try:
            with suppress(InputError):
                read()
        except Exception as error:
            error.add_note(f"Seed {seed}. The damaged file is {file}.")
            raise
        file.write_bytes(whole)
