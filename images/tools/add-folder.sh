#!/bin/sh
# Adds a recipe's files, and runs its setup.sh.
set -eu

tar --extract --file=/run/build/request/files.tar --directory=/ --keep-directory-symlink --no-overwrite-dir --touch
if [ -e /run/build/request/setup.sh ]; then
    cd /run/build/recipe
    export INITRD=No
    /run/build/request/setup.sh
fi
