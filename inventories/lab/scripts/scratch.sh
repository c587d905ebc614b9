# shellcheck shell=sh
export SCRATCH="$HOME/scratch"
