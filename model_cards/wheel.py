"""The running package as a wheel, for hosts that cannot get it from PyPI.

It is packed from the imported files and their metadata. A build backend would need the source
tree, which an installed copy does not have.
"""

import base64
import hashlib
import io
import zipfile
from collections.abc import Iterator
from importlib import import_module, metadata
from pathlib import Path

from nativelang.core.errors import InputError
from nativelang.core.version import VERSION

WHEEL = f"nativelang-{VERSION}-py3-none-any.whl"

# In a checkout these sit outside src/nativelang, so walking that folder does not find them.
_MAPPED = ("dataset_scripts", "model_cards", "stacking", "trainers")
_PATTERNS = ("*.py", "py.typed", "templates/*", "*.txt")
_DESCRIPTION = "Wheel-Version: 1.0\nGenerator: nativelang\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def _distribution() -> metadata.Distribution:
    try:
        return metadata.distribution("nativelang")
    except metadata.PackageNotFoundError:
        raise InputError(
            "nativelang is not installed, so its wheel cannot be made. Run pip install."
        ) from None


def dependencies() -> list[str]:
    """What the package needs, without its extras."""
    return [line for line in _distribution().requires or [] if "extra ==" not in line]


def _package_files(folder: Path, name: str) -> Iterator[tuple[str, bytes]]:
    for path in (path for pattern in _PATTERNS for path in folder.glob(pattern) if path.is_file()):
        yield f"{name}/{path.relative_to(folder).as_posix()}", path.read_bytes()
    for marker in folder.glob("*/__init__.py"):
        yield from _package_files(marker.parent, f"{name}/{marker.parent.name}")


def _metadata_files() -> dict[str, str]:
    installed = _distribution()
    files = {
        "METADATA": installed.read_text("METADATA") or installed.read_text("PKG-INFO"),
        "WHEEL": _DESCRIPTION,
        "entry_points.txt": installed.read_text("entry_points.txt"),
        "licenses/LICENSE": installed.read_text("licenses/LICENSE"),
    }
    return {name: text for name, text in files.items() if text}


def _record_line(name: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
    return f"{name},sha256={digest},{len(content)}\n"


def build_wheel() -> bytes:
    """The same code always gives the same bytes, so pushing again uploads nothing new."""
    found: dict[str, bytes] = {}
    for package in ("nativelang", *(f"nativelang.{name}" for name in _MAPPED)):
        found.update(_package_files(Path(import_module(package).__path__[0]), package.replace(".", "/")))
    info = f"nativelang-{VERSION}.dist-info"
    files = dict(sorted(found.items()))
    files |= {f"{info}/{name}": text.encode() for name, text in _metadata_files().items()}
    record = "".join(_record_line(name, content) for name, content in files.items())
    files[f"{info}/RECORD"] = f"{record}{info}/RECORD,,\n".encode()
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as wheel:
        for name, content in files.items():
            entry = zipfile.ZipInfo(name)  # dated 1980, not now
            entry.external_attr = 0o100644 << 16
            wheel.writestr(entry, content, zipfile.ZIP_DEFLATED)
    return packed.getvalue()
