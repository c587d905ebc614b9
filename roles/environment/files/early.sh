# shellcheck shell=sh disable=SC1090,SC1091,SC2034,SC2317
# What has to come before any other startup script.
[ -z "${_clustertool_early:-}" ] || return 0
_clustertool_early=1

_clustertool_no_trace() {
    DBG_INDENT=
    DBG_ECHO() { :; }
    DBG_INDENT_FUNC() { :; }
    DBG_RESET_DELTA_TIMER() { :; }
}
_clustertool_no_trace

# A script that is run from another shell is left alone.
case ${_clustertool_nested:-}:$- in
    :* | *i*)
        [ ! -r ~/.init.sh ] || . ~/.init.sh </dev/null >&2
        case ${SHELL_STARTUP_DEBUG:-0}:${BASH_VERSION:+bash}${ZSH_VERSION:+zsh} in
            0:*) ;;
            *:bash) . /etc/clustertool/startup/trace.bash ;;
            *:zsh) emulate zsh -c '. /etc/clustertool/startup/trace.zsh' ;;
        esac
        ;;
esac

. /etc/clustertool/startup/node-type.sh
. /etc/clustertool/startup/choose.sh
