"""Which device and number format to use, and what the processes of a launch tell each other."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any, TypeVar

import torch
from accelerate import PartialState
from accelerate.utils import broadcast_object_list, gather_object
from transformers.utils import logging as transformers_logging

from nativelang.core import InputError, log
from nativelang.core.progress import progress_bars, world_size
from nativelang.trainers.options import Precision

T = TypeVar("T")

_TYPES = {"float32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the libraries for a block, unless our own logger is set to DEBUG. Download bars stay."""
    with ExitStack() as restore:
        if not log.isEnabledFor(logging.DEBUG):
            for name in ("transformers", "accelerate", "bitsandbytes"):
                logger = logging.getLogger(name)
                restore.callback(logger.setLevel, logger.level)
                logger.setLevel(logging.ERROR)
            previous = transformers_logging.set_tqdm_hook(
                lambda bar, args, kwargs: bar(*args, **{**kwargs, "disable": True})
            )
            restore.callback(transformers_logging.set_tqdm_hook, previous)
            restore.enter_context(progress_bars(False))
            restore.enter_context(warnings.catch_warnings())
            warnings.filterwarnings("ignore", module=r"peft\.|accelerate\.")
        yield


def cpu_only() -> bool:
    return not torch.accelerator.is_available()


def process_state(**group: Any) -> PartialState:
    """Accelerate's view of this process, after joining the other processes of the launch, if any.

    The first call makes the process group, with the settings in `group`.
    """
    with quiet():
        state = PartialState(cpu=cpu_only(), **group)
    check_connected(state.num_processes)
    return state


def check_connected(connected: int) -> None:
    """Unconnected processes would each train a model of their own, into the same folder."""
    if connected != world_size():
        raise InputError(
            f"{world_size()} processes were launched, but {connected} joined this one. "
            "Launch with --devices N, or with `accelerate launch --multi_gpu --num_processes N`."
        )


def device() -> torch.device:
    """This process's GPU, or else the CPU."""
    return process_state().device


def choose_precision(asked: Precision, on_cpu: bool) -> Precision:
    """The format to compute in. Never "auto"."""
    if asked == "fp16" and on_cpu:
        raise InputError("Precision fp16 needs a GPU. On a CPU, choose float32 or bf16.")
    if asked != "auto":
        return asked
    if on_cpu or not torch.cuda.is_available():
        return "float32"
    return "bf16" if torch.cuda.is_bf16_supported(including_emulation=False) else "fp16"


def _cpu_is_fast_at(precision: Precision) -> bool:
    features = torch.cpu.get_capabilities()
    return precision == "bf16" and any(features.get(name) for name in ("avx512_bf16", "amx_bf16", "bf16"))


def compute_dtype(asked: Precision, where: torch.device) -> torch.dtype:
    """The type to score in.

    The choice travels with a saved model, so a CPU that would have to emulate it uses float32.
    """
    on_cpu = where.type == "cpu"
    return _TYPES["float32" if on_cpu and not _cpu_is_fast_at(asked) else choose_precision(asked, on_cpu)]


def autocast(asked: Precision, where: torch.device) -> AbstractContextManager[Any]:
    """A block for scoring in that type."""
    dtype = compute_dtype(asked, where)
    return torch.autocast(where.type, dtype, enabled=dtype != torch.float32)


def from_main_process(value: T) -> T:
    """The main process's `value`, on every process. All of them must call this together."""
    if world_size() == 1:
        return value
    process_state()
    return broadcast_object_list([value])[0]


def from_all_processes(values: list[T]) -> list[T]:
    """Every process's `values`, joined, on every process. All of them must call this together."""
    if world_size() == 1:
        return values
    process_state()
    return gather_object(values)
