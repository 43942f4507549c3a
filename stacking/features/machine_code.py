"""Run a function of `kernels` as machine code.

Numba compiles it once on a machine. Later processes load the result with llvmlite alone, because Numba's
own start takes longer than most predictions.
"""

import ctypes
import hashlib
import os
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any

import numpy as np

from nativelang.core.errors import InputError
from nativelang.storage.cache import cache_folder
from nativelang.storage.files import new_file

_KERNELS = Path(__file__).with_name("kernels.py")
_DIGEST_BYTES = 16
_PROTOTYPE = ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_char_p)


def run(name: str, *arguments: Any) -> int:
    """The arguments are arrays, numbers and tuples of them. The kernel gets each array's address."""
    words: list[bytes] = []
    function = _loaded(name, _pack(arguments, words))
    result, exception = ctypes.c_int64(), ctypes.c_void_p()
    if function(ctypes.byref(result), ctypes.byref(exception), b"".join(words)):
        raise RuntimeError(f"The kernel {name} failed.")
    return result.value


def _pack(value: Any, words: list[bytes]) -> Any:
    """Lay the value out as a C struct of 8-byte fields, and return its kind. Each kind has its own code."""
    if isinstance(value, tuple):
        return type(value), tuple(_pack(part, words) for part in value)
    if isinstance(value, np.ndarray):
        if not value.flags.c_contiguous:
            raise ValueError("A kernel takes only contiguous arrays.")
        words.append(struct.pack("Q", value.ctypes.data))
        return value.dtype
    words.append(struct.pack("d" if isinstance(value, float) else "q", value))
    return "float64" if isinstance(value, float) else "int64"


@cache
def _loaded(name: str, kinds: Any) -> Callable[..., int]:
    from llvmlite import binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    processor = llvm.get_host_cpu_name(), llvm.get_host_cpu_features().flatten()
    machine = llvm.Target.from_default_triple().create_target_machine(*processor, opt=3, jit=True)

    def build() -> bytes:
        from nativelang.stacking.features.kernels import assembly

        module = llvm.parse_assembly(assembly(name, kinds))
        # A call to Numba's library would work in this process, and crash the next.
        declared = (function.name for function in module.functions if function.is_declaration)
        if needed := [callee for callee in declared if not callee.startswith("llvm.")]:
            raise RuntimeError(f"The kernel {name} cannot run alone: it calls {', '.join(needed)}.")
        return machine.emit_object(module)

    sources = [path.read_bytes() for path in sorted(_KERNELS.parent.glob("*.py"))]
    version = _digest(repr((kinds, machine.triple, processor, llvm.llvm_version_info, sources)).encode())
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)
    engine.add_object_file(llvm.ObjectFileRef.from_data(_kept(f"{name}-{version.hex()}.o", build)))
    engine.finalize_object()
    function: Any = _PROTOTYPE(engine.get_function_address(name))
    function.engine = engine  # which owns the code
    return function


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()[:_DIGEST_BYTES]


def _kept(name: str, build: Callable[[], bytes]) -> bytes:
    """From beside Python's own compiled files, or from the user's cache where those are read-only."""
    paths = [Path(cache_from_source(_KERNELS)).with_name(name)]
    if not os.access(_KERNELS.parent, os.W_OK):
        with suppress(InputError):
            paths.append(cache_folder("machine-code") / name)
    for path in paths:
        with suppress(OSError):
            stored = path.read_bytes()
            if stored[:_DIGEST_BYTES] == _digest(code := stored[_DIGEST_BYTES:]):  # damaged code would crash
                return code
    code = build()
    with suppress(OSError, InputError), new_file(paths[-1]) as partial:
        partial.write_bytes(_digest(code) + code)
    return code
