# shellcheck shell=bash disable=SC1091,SC2034,SC2154
# Usage: trace-csh.bash PID EVENT   Reports a step of that tcsh's startup. Prints the next _SSD_STATE.
. /etc/clustertool/startup/trace.sh

_ssd_clock() {
    _ssd_now=${EPOCHREALTIME//[.,]/}
}

# tcsh opens what it sources at the lowest free descriptor from 6, and keeps 15 to 19 for its own input
# and output. A `source` with a redirection also saves copies of those.
step() {
    local descriptors=() number file files='' place=''
    for number in {6..14} {20..63}; do
        if [[ -f /proc/$1/fd/$number && ! /proc/$1/fd/$number -ef /proc/$1/fd/16 ]]; then
            ! is_written "/proc/$1/fdinfo/$number" && descriptors+=("/proc/$1/fd/$number")
        fi
    done
    while IFS= read -r file; do
        [[ $file == /etc/clustertool/startup/trace.csh ]] || files+=$file$'\n' place=$file
    done < <(/bin/readlink "${descriptors[@]}" 2>/dev/null)
    _ssd_step "$files" "$place"
}

is_written() {
    local flags
    { read -r _ && read -r _ flags; } <"$1" && ((flags & 3))
}

_ssd_clock
case $2:${_SSD_STATE:-over} in
    begin:*) _ssd_begin ;;
    *:over) echo over && exit ;;
    *) eval "$_SSD_STATE" ;;
esac
_ssd_connect
case $2 in
    begin | step) step "$1" ;;
    echo) DBG_ECHO "$_SSD_TEXT" ;;
    reset) DBG_RESET_DELTA_TIMER ;;
    *) DBG_INDENT_FUNC "$2" ;;
esac

if [ -z "$_ssd_open" ]; then
    echo over
else
    for name in DBG_INDENT _ssd_{log,open,starts,place,zero,last} "${!_ssd_was_@}"; do
        printf '%s=%q ' "$name" "${!name}"
    done
    echo "_ssd_names=(${_ssd_names[*]})"
    printf '%s\n' "${_ssd_names[@]}"
fi
