#!/bin/bash
# Runs Farside's suite on all nodes of the job. Its five launches of each step let `farside compare` judge it.
# Submit it with `sbatch slurm.sbatch` from a folder that the nodes share.
#SBATCH --job-name=farside
#SBATCH --nodes=2
#SBATCH --exclusive
#SBATCH --no-kill
#SBATCH --time=00:20:00

set -eu
# Load the MPI that Farside was built with, and put Farside on PATH. For example:
#   module load openmpi
#   export PATH=$HOME/farside/target/release:$PATH

# No srun here: farside calls it, with the PMI option that each program's library needs.
# Arguments after the script's name, such as --quick or --ranks 8, go to the suite.
exec farside suite --output-dir "results-$SLURM_JOB_ID" "$@"
