"""`--devices N`: the same command line again, as N processes of an Accelerate launch."""

import logging
import os
import sys
from collections.abc import Sequence

from nativelang.core import InputError, log
from nativelang.core.progress import usable_cores


def _cpu_settings(processes: int) -> dict[str, str]:
    settings = {"OMP_NUM_THREADS": str(max(1, usable_cores() // processes))}
    if sys.platform == "linux":
        # Gloo otherwise looks up the host's name, which containers often cannot resolve.
        settings["GLOO_SOCKET_IFNAME"] = "lo"
    return {name: os.environ.get(name, value) for name, value in settings.items()}


def launch(devices: int, argv: Sequence[str], module: str = "nativelang") -> int:
    """Run `python -m module argv` on `devices` GPUs, or as that many CPU processes. Returns its exit code."""
    import torch
    from accelerate.commands.launch import launch_command, launch_command_parser
    from accelerate.utils import patch_environment
    from torch.distributed.elastic.multiprocessing.errors import ChildFailedError

    # Otherwise each process advises, at length, on a setting that some models need.
    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")
    gpus = torch.accelerator.device_count()
    if 0 < gpus < devices:
        raise InputError(
            f"--devices {devices} needs {devices} GPUs, and there are {gpus}. Give {gpus} or fewer."
        )
    log.info("Launching %d processes on %s.", devices, "GPUs" if gpus else "the CPU")
    # --multi_gpu is also the only way to connected CPU processes: --cpu starts just one.
    flags = (
        f"--multi_gpu --num_processes {devices} --num_machines 1 --main_process_port 0 "
        f"--mixed_precision no --dynamo_backend no --module {module}"
    )
    arguments = launch_command_parser().parse_args(flags.split())
    arguments.training_script_args = list(argv)
    # A process that fails has said why. The launcher would bury that under reports of its own.
    logging.getLogger("torch.distributed.elastic").setLevel(logging.CRITICAL)
    logging.getLogger("torch.distributed.elastic.multiprocessing.api").setLevel(logging.CRITICAL)
    try:
        with patch_environment(**({} if gpus else _cpu_settings(devices))):
            launch_command(arguments)
    except ChildFailedError as error:
        _, failure = error.get_first_failure()
        if failure.exitcode > 0:
            return failure.exitcode
        log.error("A process was ended by %s. If memory ran out, use fewer devices.", failure.signal_name())
        return 128 - failure.exitcode
    return 0
