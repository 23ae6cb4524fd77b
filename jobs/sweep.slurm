#!/bin/bash
# One run for each value of a scene key, in FOLDER/KEY=VALUE. Each requeues itself until it is done.
# usage: sbatch --array=0-2 jobs/sweep.slurm SCENE FOLDER materials.graphite.friction=0.1,0.3,0.5 [OPTION]...
#        sbatch --array=1-20 jobs/sweep.slurm SCENE FOLDER seed [OPTION]...
# With no list of values, the array index is the value.

# ---- BEGIN SITE ----
##SBATCH --account=
##SBATCH --partition=
#SBATCH --nodes=1
#SBATCH --ntasks-per-node=1
#SBATCH --cpus-per-task=8
#SBATCH --time=04:00:00
#SBATCH --signal=B:USR1@300
# ---- END SITE ----
#SBATCH --job-name=distsim-sweep
#SBATCH --output=%x-%A_%a.out
#SBATCH --open-mode=append
#SBATCH --requeue

# shellcheck source=jobs/common.sh
source "${DISTSIM_HOME:?set it to the folder that holds jobs/ and launch/}/jobs/common.sh" || exit
(($# >= 3)) || refuse "give SCENE FOLDER KEY=VALUE,VALUE,... or SCENE FOLDER KEY."
[[ ${SLURM_ARRAY_TASK_ID-} ]] || refuse "a sweep is an array job. Submit it with --array, as in --array=0-2."
scene=$1 folder=$2 key=${3%%=*} value=$SLURM_ARRAY_TASK_ID

# Only ASCII is replaced, so names in any other script stay whole.
folder_name() {
    printf %s "$key=$1" | LC_ALL=C tr -c 'A-Za-z0-9_.=+\200-\377-' _
}

values=()
if [[ $3 == *=* ]]; then
    IFS=, read -r -a values <<<"${3#*=}"
    advice="Use --array=0-$((${#values[@]} - 1)) for all ${#values[@]} values."
    ((SLURM_ARRAY_TASK_ID < ${#values[@]})) || refuse "there is no value $SLURM_ARRAY_TASK_ID. $advice"
    ((SLURM_ARRAY_TASK_COUNT >= ${#values[@]})) || say "this array runs only some of the values. $advice"
    value=${values[SLURM_ARRAY_TASK_ID]}
fi
name=$(folder_name "$value")
for ((earlier = 0; earlier < ${#values[@]} && earlier < SLURM_ARRAY_TASK_ID; earlier++)); do
    if [[ $(folder_name "${values[earlier]}") == "$name" ]]; then
        name+=,$SLURM_ARRAY_TASK_ID
    fi
done
simulate_until_done "$scene" -o "$folder/$name" --set "$key=$value" "${@:4}"
