#!/bin/sh
# Passes a request such as `get power` or `set boot pxe` to the chassis that runs in the current folder.
set -eu
answer=$(echo "$*" | socat -t 60 STDIO UNIX-CONNECT:control)
[ "${answer%% *}" = ok ]
echo "${answer#ok }"
