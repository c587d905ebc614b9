# shellcheck shell=sh disable=SC3067
# An SSH session that pam_slurm_adopt has put into an idev job takes up where idev was typed.
if [ -z "${IDEV_JOB_ID-}" ] && [ -O "/var/spool/idev/${SLURM_JOB_ID:-none}/saved" ]; then
    eval "$(/usr/local/libexec/clustertool/idev-session restore sh $$)"
    [ -z "${IDEV_JOB_ID-}" ] || _clustertool_nested=1
fi
