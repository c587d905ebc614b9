#!/bin/sh
# Usage: kernel.sh [MODULE...]   Builds and checks the modules of the image's one kernel, and prints its version.
set -eu

fail() {
    printf '%s\n' "$@" >&2
    exit 1
}

version=
for folder in /lib/modules/*; do
    name=${folder##*/}
    [ -e "/boot/vmlinuz-$name" ] || [ -e "$folder/vmlinuz" ] || continue
    [ -z "$version" ] || fail "the image has two kernels, $version and $name" \
        "a prebuilt module may need one of them: name that one as the image's kernel"
    version=$name
done
[ -n "$version" ] || fail "the image's kernel package installed no kernel"
modules=/lib/modules/$version
[ -e "/boot/vmlinuz-$version" ] || install -D -m 644 "$modules/vmlinuz" "/boot/vmlinuz-$version"

for settings in /usr/src/*/dkms.conf; do
    [ -e "$settings" ] || continue
    source=${settings%/*}
    command -v dkms >/dev/null || fail "$source needs DKMS: add dkms to the image's packages"
    is_installed() {
        for link in /var/lib/dkms/*/*/source; do
            [ "$(readlink -f "$link")" = "$source" ] || continue
            build=${link%/source}
            dkms status -k "$version" "${build#/var/lib/dkms/}" | grep -q ': installed' && return
        done
        return 1
    }
    is_installed || dkms install --force -k "$version" "$source" >&2 || true
    is_installed || fail "$(tail -qn 10 /var/lib/dkms/*/*/build/make.log 2>/dev/null)" \
        "${source##*/} does not build for the image's kernel, $version"
done

# Enterprise Linux links the modules of other kernels that have the same interface into weak-updates.
compatible=$(find "$modules/weak-updates" -type l -exec readlink -f {} + 2>/dev/null || true)
added=$(find /lib/modules/ -path "$modules/kernel" -prune -o -type f \( -name '*.ko' -o -name '*.ko.*' \) -print)
echo "$added" | while read -r file; do
    [ -n "$file" ] || continue
    echo "$compatible" | grep -qxF "$(readlink -f "$file")" && continue
    built=$(modinfo --field=vermagic "$file" | cut -d' ' -f1)
    [ "$built" = "$version" ] || fail "$file was built for ${built:-no kernel}, but the image's kernel is $version"
    case $file in "$modules"/*) ;; *) fail "$file is not where the image's kernel, $version, looks" ;; esac
done

if [ -e "$modules/build/Module.symvers" ]; then
    faults=$(depmod --errsyms --symvers="$modules/build/Module.symvers" "$version" 2>&1 |
        grep -E 'disagrees about version|needs unknown symbol' | grep -vF "$modules/kernel/" || true)
    [ -z "$faults" ] || fail "$faults" "these modules do not fit the image's kernel, $version"
elif [ -n "$added" ] || [ ! -e "$modules/modules.dep" ]; then
    depmod "$version"
fi

for module; do
    modprobe --set-version="$version" --show-depends -- "$module" >/dev/null 2>&1 ||
        fail "there is no module $module for the image's kernel, $version"
done
echo "$version"
