"""Build a ready model for the page, in a process that slows no visitor and that can be stopped."""

import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from nativelang.core.errors import InputError

_STEPS = ("getting the data", "learning from it")


def build_apart(name: str, tell: Callable[[int, str], None]) -> None:
    """`tell` hears of the progress every second, and may raise to stop the build."""
    command = [sys.executable, "-P", "-m", "nativelang", "models", "--build", name, "--accept-licence"]
    with TemporaryDirectory() as scratch, (notes := Path(scratch, "notes")).open("wb") as written:
        process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=written, stderr=written)
        said = "Building"
        try:
            while process.returncode is None:
                step = int(not said.startswith(("Building", "Downloading")))
                tell(step + 1, f"of 2 steps: {_STEPS[step]}. This can take some minutes")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(1)
                said = [said, *notes.read_text("utf-8", "replace").splitlines()][-1]
        finally:
            process.kill()
            process.wait()
    if process.returncode:
        raise InputError(f"The model {name} could not be built. {said.removeprefix('nativelang: error: ')}")
