#!/bin/sh
# Decides the fate of one guarded change: `confirm` keeps it, `undo` takes it back, and `watch SECONDS`
# takes it back unless it is confirmed in time. Whoever moves the file `armed` first decides.
PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
folder=${0%/*}
unit=clustertool-${folder##*/}.service

restore() {
    if [ -d "$1" ] && [ ! -L "$1" ]; then
        mkdir -p "$2" && chown --reference="$1" "$2" && chmod --reference="$1" "$2"
    else
        mkdir -p "${2%/*}" && cp -PT --preserve=mode,ownership --remove-destination "$1" "${2%/*}/.clustertool-undo" &&
            mv -fT "${2%/*}/.clustertool-undo" "$2"
    fi
    if [ -e /sys/fs/selinux/enforce ]; then restorecon "$2"; fi
}

remove() {
    if [ -d "$1" ] && [ ! -L "$1" ]; then rmdir "$1"; else rm -f "$1"; fi
}

finish() {
    rm -f "/etc/systemd/system/multi-user.target.wants/$unit" "/etc/systemd/system/$unit"
    rm -rf "$folder"
}

case $1 in
confirm)
    mv "$folder/armed" "$folder/confirmed" 2>/dev/null || [ -e "$folder/confirmed" ] || exit 1
    : >"${folder%/*}/confirmed" # In case our answer is lost, and the controller asks again.
    finish
    ;;
watch)
    left=$2
    while [ "$left" -gt 0 ] && [ -d "$folder" ]; do
        sleep 1
        left=$((left - 1))
    done
    if [ -d "$folder" ]; then exec /bin/sh "$0" undo; fi
    ;;
hurry)
    # Detached, since undoing may cut the connection that asks for it.
    setsid --fork /bin/sh "$0" undo </dev/null >/dev/null 2>&1
    ;;
undo)
    mv "$folder/armed" "$folder/undoing" 2>/dev/null
    # The applier may still be at work, but one that hangs must not keep the admin out.
    flock --close --wait 20 --conflict-exit-code 75 "${folder%/*}" /bin/sh "$0" undo-locked
    if [ $? = 75 ]; then exec /bin/sh "$0" undo-locked; fi
    ;;
undo-locked)
    if mv "$folder/armed" "$folder/undoing" 2>/dev/null || [ -e "$folder/undoing" ]; then
        # shellcheck source=/dev/null
        . "$folder/steps.sh"
        sync --file-system /etc "$folder"
    fi
    finish
    ;;
esac
