#!/usr/bin/env bash
# One `dvc repro` on a Ray cluster of its own. Submit it from the workspace, with icdlab on PATH.
#SBATCH --job-name=icdlab
#SBATCH --nodes=2
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --gpus-per-node=1
#SBATCH --mem=64G
#SBATCH --time=24:00:00
#SBATCH --open-mode=append
#SBATCH --requeue
set -euo pipefail
umask 077

head=$(hostname --ip-address | cut -d' ' -f1)
port=$((20000 + SLURM_JOB_ID % 10000))
RAY_AUTH_TOKEN=$(python -c 'import secrets; print(secrets.token_hex(32))')
export RAY_AUTH_TOKEN RAY_AUTH_MODE=token RAY_ADDRESS="$head:$port"
export RAY_USAGE_STATS_ENABLED=0 RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
export RAY_memory_monitor_refresh_ms=0 # when Ray's monitor kills a worker, Tune ends every trial

# Without this file in its home folder, Ray's head asks the clouds' metadata services where it runs.
private=$(mktemp -d /tmp/ray-XXXXXX)
echo '{}' >"$private/ray_bootstrap_config.yaml"
size=(--block --num-cpus="$SLURM_CPUS_PER_TASK" --object-store-memory=500000000)
HOME=$private ray start --head --node-ip-address="$head" --port="$port" --include-dashboard=false \
  --temp-dir="$private" "${size[@]}" >/dev/null &
started=($!)
trap 'kill "${started[@]}" 2>/dev/null; wait; rm -rf "$private"' EXIT

if ((SLURM_JOB_NUM_NODES > 1)); then
  others=$((SLURM_JOB_NUM_NODES - 1))
  # From Slurm 22.05 to 23.11, srun does not inherit the job's CPUs per task.
  srun --nodes="$others" --ntasks="$others" --cpus-per-task="$SLURM_CPUS_PER_TASK" \
    --exclude="$SLURMD_NODENAME" --no-kill --kill-on-bad-exit=0 \
    ray start --address="$RAY_ADDRESS" "${size[@]}" >/dev/null &
  started+=($!)
fi

timeout 600 python -c "
import ray, time
ray.init(logging_level='ERROR')
while sum(node['Alive'] for node in ray.nodes()) < $SLURM_JOB_NUM_NODES:
    time.sleep(2)"
dvc repro
