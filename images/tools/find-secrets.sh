#!/bin/sh
# Prints where the tree holds a secret, and never the secret.
set -u

grep -rlsE -- '^-----BEGIN ([A-Z]+ )*PRIVATE KEY' /etc /root /home /var | sed 's/$/ holds a private key/'
grep -rlsE '^[^#]*(://[^/@ ]+:[^/@ ]+@|password *= *[^ ])' /etc/apt /etc/dnf /etc/yum.repos.d /etc/environment |
    sed 's/$/ holds a password/'
sed -n 's|^\([^:]*\):!*\$.*|/etc/shadow holds the password of \1|p' /etc/shadow
