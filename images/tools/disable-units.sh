#!/bin/sh
# Disables those of the named units that the tree has. `systemctl disable` would take their sockets along.
set -eu

for unit; do
    rm -f /etc/systemd/system/*.wants/"$unit" /etc/systemd/system/*.wants/"$unit.service"
done
