#!/bin/sh
# Does once what systemd would do after an update of /usr, and so at every boot of a diskless node.
set -eu
ldconfig
journalctl --update-catalog
systemd-sysusers
touch /etc/.updated /var/.updated
