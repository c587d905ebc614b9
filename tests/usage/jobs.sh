#!/bin/sh
# One job of each kind, by name. Returns when the accounting has them all.
set -eu
cd /tmp
job() {
    name=$1 script=$2
    shift 2
    sbatch --quiet --job-name="$name" --wrap="$script" "$@"
}
printf '0 sleep 1\n1 true\n' >programs
job single 'srun sleep 1' -N4
job sequential 'srun sleep 1; srun sleep 1; srun true' -N2
job parallel 'srun -N1 -n1 sleep 6 & srun -N1 -n1 sleep 6 & wait' -N2
job script 'sleep 1' -N1
job array 'srun true' --array=1-2
job crash "srun sh -c 'kill -SEGV \$\$'" -N1
job multi 'srun --multi-prog programs' -N2
job "$(printf '=odd|name;\n<b>')" "srun --job-name='=a|b;<i>' true" -N1
job requeued "srun true; [ -n \"\${SLURM_RESTART_COUNT:-}\" ] || { scontrol requeuehold \$SLURM_JOB_ID; sleep 60; }"
printf '#!/bin/sh\n#SBATCH -N1\n#SBATCH hetjob\n#SBATCH -N2\nsrun sleep 1 : sleep 1\n' | sbatch --quiet --job-name=het
job never true --hold
scancel --name=never
until [ "$(squeue -h -o %j)" = requeued ] && [ "$(squeue -h -o %t)" = PD ]; do sleep 0.5; done
scancel --name=requeued
srun --job-name=direct -N2 true
while sacct -n -o state | grep -qE 'RUNNING|PENDING' || ! sacct -n -o jobname | grep -q direct; do sleep 0.5; done
