#!/bin/sh
# Installs the named packages from the build's own repository; NAME- removes one.
set -eu

cp /run/build/request/dpkg.cfg /etc/dpkg/dpkg.cfg.d/clustertool
printf '#!/bin/sh\nexit 101\n' >/usr/sbin/policy-rc.d
chmod 755 /usr/sbin/policy-rc.d
mkdir -p /run/apt/lists/partial /run/apt/archives/partial /run/apt/none
echo 'deb [trusted=yes] file:/run/build/packages ./' >/run/apt/sources.list

apt() {
    apt-get -q -o Dir::Etc::SourceList=/run/apt/sources.list -o Dir::Etc::SourceParts=/run/apt/none \
        -o Dir::Etc::PreferencesParts=/run/apt/none -o Dir::State::Lists=/run/apt/lists -o Dir::Cache=/run/apt \
        -o APT::Sandbox::User=root -o APT::Cmd::Pattern-Only=true -o Acquire::Languages=none \
        -o DPkg::Use-Pty=false -o DPkg::Options::=--force-unsafe-io -o DPkg::Options::=--force-confold "$@"
}

# The initrd is made once, later, when all that goes into it is there.
export INITRD=No
apt update
apt install --yes --allow-downgrades --no-install-recommends -- "$@" 2>&1 || {
    status=$?
    tail -qn 12 /var/lib/dkms/*/*/build/make.log >&2 2>/dev/null || true
    exit "$status"
}
rm /usr/sbin/policy-rc.d
