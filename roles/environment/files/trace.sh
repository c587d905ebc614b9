# shellcheck shell=bash disable=SC2034,SC2154,SC2317
# The startup tracer's report, for bash and zsh to source. Whoever does defines _ssd_clock, which sets
# _ssd_now in microseconds, and tells _ssd_step which files are being read.

_ssd_begin() {
    local rest=${SHELL_STARTUP_DEBUG_PRINT_LIST-}: name uuid
    _ssd_log='' _ssd_open='' _ssd_starts='' _ssd_place='' _ssd_names=() DBG_INDENT=''
    if [ "$SHELL_STARTUP_DEBUG" = 3 ]; then
        read -r uuid </proc/sys/kernel/random/uuid
        _ssd_log=${SHELL_STARTUP_DEBUG_FN:-$HOME/SHELL_STARTUP-$(uname -n)-$(date +%F)-$uuid.log}
        # Watched variables may hold secrets.
        (umask 077 && : >>"$_ssd_log") || _ssd_log=
    fi
    while [ -n "$rest" ]; do
        name=${rest%%:*} rest=${rest#*:}
        case $name in
            '') ;;
            [0-9]* | *[!A-Za-z0-9_]*) echo "SHELL_STARTUP_DEBUG_PRINT_LIST: $name is not a variable's name" >&2 ;;
            *) _ssd_names+=("$name") && eval "_ssd_was_$name=\${$name+x}\${$name-}" ;;
        esac
    done
    _ssd_clock
    _ssd_zero=$_ssd_now _ssd_last=0
}

# By a descriptor of its own, since a script's output may be on its way to /dev/null.
_ssd_connect() {
    if [ -n "$_ssd_log" ]; then exec {_ssd_out}>>"$_ssd_log"; else exec {_ssd_out}>&2; fi
}

_ssd_say() {
    printf '%s%s\n' "$DBG_INDENT" "$1" >&"$_ssd_out"
}

# Usage: _ssd_say_time SINCE
_ssd_say_time() {
    local time=$((_ssd_now - _ssd_zero)) text delta
    delta=$((time - $1)) _ssd_last=$time
    printf -v text '%s} Time = %d.%04d' "$DBG_INDENT" $((time / 1000000)) $((time / 100 % 10000))
    printf '%-49s (delta = %d.%04d)\n' "$text" $((delta / 1000000)) $((delta / 100 % 10000)) >&"$_ssd_out"
}

_ssd_enter() {
    _ssd_say "$1{"
    DBG_INDENT="$DBG_INDENT  " _ssd_open=$_ssd_open$1$'\n'
    _ssd_last=$((_ssd_now - _ssd_zero))
    _ssd_starts="$_ssd_starts $_ssd_last"
}

_ssd_leave() {
    local name value
    _ssd_open=$'\n'${_ssd_open%$'\n'}
    _ssd_open=${_ssd_open%$'\n'*}$'\n'
    _ssd_open=${_ssd_open#$'\n'} DBG_INDENT=${DBG_INDENT%  }
    _ssd_say_time "${_ssd_starts##* }"
    _ssd_starts=${_ssd_starts% *}
    for name in "${_ssd_names[@]}"; do
        eval "value=\$_ssd_was_$name"
        [ -z "$value" ] || _ssd_say "$name: ${value#x}"
    done
}

_ssd_note_changes() {
    local name value before
    for name in "${_ssd_names[@]}"; do
        eval "before=\$_ssd_was_$name value=\${$name+x}\${$name-}; _ssd_was_$name=\$value"
        if [ "$value" = "$before" ]; then
            continue
        elif [ -n "$value" ]; then
            _ssd_say "$name changed at $_ssd_place to ${value#x}"
        else
            _ssd_say "$name unset at $_ssd_place"
        fi
    done
}

# Usage: _ssd_step FILES PLACE. FILES are those being read, outermost first, each ending in a newline.
# PLACE is that of the next command. The caller read the clock when it began.
_ssd_step() {
    local began=$_ssd_now rest
    _ssd_note_changes
    while [[ $1 != "$_ssd_open"* ]]; do _ssd_leave; done
    while [ "$1" != "$_ssd_open" ]; do
        rest=${1#"$_ssd_open"}
        _ssd_enter "${rest%%$'\n'*}"
    done
    _ssd_place=$2
    _ssd_clock
    _ssd_zero=$((_ssd_zero + _ssd_now - began)) # Tracing takes time that startup does not.
}

_ssd_end() {
    _ssd_clock
    _ssd_step '' ''
    exec {_ssd_out}>&-
    _clustertool_no_trace
}

DBG_ECHO() {
    local text="$*"
    text=${text#"$DBG_INDENT"}
    _ssd_clock
    if [ "$text" = '}' ]; then _ssd_say_time "$_ssd_last"; else _ssd_say "$text"; fi
}

DBG_INDENT_FUNC() {
    case ${1-} in
        up) DBG_INDENT="$DBG_INDENT  " ;;
        down) DBG_INDENT=${DBG_INDENT%  } ;;
    esac
}

DBG_RESET_DELTA_TIMER() {
    _ssd_clock
    _ssd_last=$((_ssd_now - _ssd_zero))
}
