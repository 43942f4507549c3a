# Two processes on one machine: one per GPU, or two CPU processes where there is no GPU.
#
#   accelerate launch --config_file accelerate_config.yaml trainers/train_cls.py --data DATA --output_dir DIR
#
# Accelerate reads this file only through --config_file. Add --num_processes N for another count.
# Without the file, `accelerate launch` counts the GPUs itself, and runs one process on a CPU.
compute_environment: LOCAL_MACHINE
# Also right for CPUs: the trainers then connect through gloo. MULTI_CPU would start one process.
distributed_type: MULTI_GPU
num_processes: 2
num_machines: 1
machine_rank: 0
gpu_ids: all
main_process_port: 0 # any free one
# The trainers choose: float32 on a CPU, half precision on a GPU. Change it with --set precision=...
mixed_precision: "no"
use_cpu: false
