#!/bin/sh
# Sourced by dracut. Without our arguments the node boots its disk, and root= says where that is.
# shellcheck disable=SC2034
if getarg clustertool.mode= >/dev/null; then
    root=clustertool
    rootok=1
fi
