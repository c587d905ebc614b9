# shellcheck shell=bash disable=SC1091,SC2016,SC2034,SC2154
# Traces bash's startup from a DEBUG trap, which runs before each command and can see the call stack.
. /etc/clustertool/startup/trace.sh

_ssd_clock() {
    _ssd_now=${EPOCHREALTIME//[.,]/}
}

# Fails when startup is over. The argument is the shell's $_, which thereby stays as it was.
_ssd_watch() {
    [[ $BASH_SUBSHELL == "$_ssd_subshell" && ${FUNCNAME[*]:1} != *@(_ssd_|DBG_)* ]] || return 0
    local _ssd_files='' _ssd_at='' _ssd_frame
    _ssd_clock
    for ((_ssd_frame = ${#FUNCNAME[@]} - 1; _ssd_frame > 0; _ssd_frame--)); do
        [[ ${FUNCNAME[_ssd_frame]} == source ]] || continue
        [[ ${BASH_SOURCE[_ssd_frame]} != /etc/clustertool/startup/@(early.sh|trace.bash) ]] || continue
        _ssd_files+=${BASH_SOURCE[_ssd_frame]}$'\n'
        _ssd_at=${BASH_SOURCE[_ssd_frame]}:${BASH_LINENO[_ssd_frame - 1]}
    done
    # A file that only defines functions has no command to stop at.
    if [[ $_ssd_command == @(.|source)\ * && -f $1 && $_ssd_files != "$_ssd_open"?* ]]; then
        _ssd_step "$_ssd_open$1"$'\n' "$_ssd_place"
    fi
    _ssd_command=$BASH_COMMAND
    [[ -n $_ssd_files ]] || { _ssd_stop && return 1; }
    _ssd_step "$_ssd_files" "$_ssd_at"
}

_ssd_stop() {
    _ssd_end
    unset 'PROMPT_COMMAND[99]'
    [[ $_ssd_options == *T* ]] || set +T
    unset "${!_ssd_@}"
}

_ssd_options=$- _ssd_subshell=$BASH_SUBSHELL _ssd_command=''
_ssd_begin
_ssd_connect
# A command before the first prompt, for the trap to stop at; or to stop, if a script has taken the trap.
[[ $- != *i* ]] || PROMPT_COMMAND[99]='[[ -z ${PROMPT_COMMAND[99]-} ]] || _ssd_stop'
set -T
trap '_ssd_watch "$_" || trap - DEBUG' DEBUG
