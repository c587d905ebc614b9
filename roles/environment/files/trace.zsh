# Traces zsh's startup from a DEBUG trap, which runs before each command and can see the call stack.
zmodload zsh/datetime zsh/parameter
. /etc/clustertool/startup/trace.sh

_ssd_clock() {
    local -a clock=($epochtime)
    _ssd_now=$((clock[1] * 1000000 + clock[2] / 1000))
}

# Fails when startup is over.
_ssd_watch() {
    ((_ssd_out)) || return 1
    [[ $ZSH_SUBSHELL == $_ssd_subshell && ${funcstack[2,-1]} != *(_ssd_|DBG_)* ]] || return 0
    local _ssd_files='' _ssd_at='' _ssd_frame
    _ssd_clock
    for ((_ssd_frame = $#funcstack; _ssd_frame > 1; _ssd_frame--)); do
        [[ $funcsourcetrace[_ssd_frame] == "$funcstack[_ssd_frame]:0" ]] || continue
        [[ $funcstack[_ssd_frame] != /etc/clustertool/startup/(early.sh|trace.zsh) ]] || continue
        _ssd_files+=$funcstack[_ssd_frame]$'\n'
        _ssd_at=$funcfiletrace[_ssd_frame-1]
    done
    [[ -n $_ssd_files ]] || { _ssd_stop; return 1 }
    _ssd_step "$_ssd_files" "$_ssd_at"
}

_ssd_stop() {
    precmd_functions=(${precmd_functions:#_ssd_stop})
    ((!_ssd_out)) || _ssd_end
    _ssd_out=0
}

_ssd_subshell=$ZSH_SUBSHELL
_ssd_begin
_ssd_connect
precmd_functions+=(_ssd_stop)
trap '_ssd_watch || trap - DEBUG' DEBUG
