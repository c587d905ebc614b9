#!/bin/sh
# Sourced by dracut.
# shellcheck disable=SC2154
[ "$root" != clustertool ] || /sbin/clustertool-mount-root "$NEWROOT"
