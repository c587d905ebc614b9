#!/bin/sh
# Makes the roles' service users, before packages would make them with other IDs.
set -eu

systemd-sysusers /run/build/users/*
# Given an ID that is taken, systemd-sysusers picks another.
sed -n 's/^u!\?\s\+\(\S\+\)\s\+\([0-9]\+\).*/\1 \2/p' /run/build/users/* | while read -r name uid; do
    if [ "$(id -u "$name")" != "$uid" ]; then
        echo "$name needs UID $uid, but the image has: $(getent passwd "$name" "$uid")" >&2
        exit 1
    fi
done
