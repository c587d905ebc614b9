# shellcheck shell=sh disable=SC1091,SC3028
# Lmod's own init scripts start several processes, and export different things in each shell.
module() {
    eval "$("$LMOD_CMD" "${ZSH_VERSION:+z}${BASH_VERSION:+ba}sh" "$@")"
}

unalias ml 2>/dev/null || true
ml() {
    eval "$("$LMOD_DIR/ml_cmd" "$@")"
}

# For startup. Modulefiles are code that staff write, on a file system that can hang, so root reads none.
_clustertool_modules() {
    [ "${EUID:-$(id -u)}" != 0 ] || return 0
    case $- in
        *i*) module "$@" ;;
        *) module "$@" </dev/null >/dev/null 2>&1 ;;
    esac
}

case ${BASH_VERSION:+bash}${POSIXLY_CORRECT:+posix}:$- in
    bash:*i*) [ ! -r "$LMOD_PKG/init/lmod_bash_completions" ] || . "$LMOD_PKG/init/lmod_bash_completions" ;;
esac
