# shellcheck shell=sh disable=SC1091,SC3028
# Lmod's own init scripts start several processes, and export different things in each shell.
_clustertool_lmod_shell=${ZSH_VERSION:+z}${BASH_VERSION:+ba}sh
module() {
    eval "$("$LMOD_CMD" "${_clustertool_lmod_shell:-bash}" "$@")"
}

unalias ml 2>/dev/null || true
ml() {
    eval "$("$LMOD_DIR/ml_cmd" "$@")"
}

# The next two are for startup. Modulefiles are code that staff write, on a file system that can hang,
# so root reads none. Lmod lays its state out to the terminal's width, which must not tell shells apart.
_clustertool_load_modules() {
    [ "${EUID:-$(id -u)}" != 0 ] || return 0
    eval "$(LMOD_TERM_WIDTH=80 "$LMOD_CMD" "$_clustertool_lmod_shell" --initial_load --no_redirect restore)" || true
}

_clustertool_define_module_aliases() {
    [ "${EUID:-$(id -u)}" != 0 ] || return 0
    eval "$("$LMOD_CMD" "$_clustertool_lmod_shell" refresh | /bin/grep -v _ModuleTable)" || true
}

case ${BASH_VERSION:+bash}${POSIXLY_CORRECT:+posix}:$- in
    bash:*i*) [ ! -r "$LMOD_PKG/init/lmod_bash_completions" ] || . "$LMOD_PKG/init/lmod_bash_completions" ;;
esac
