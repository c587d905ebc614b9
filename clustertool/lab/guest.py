"""What the lab hands a machine through its firmware, so that the image holds nothing of the lab's."""

from base64 import b64encode

from clustertool.lab.repository import MOUNT_POINT, Repository

_KEYS = "/.lab/node/authorized_keys"
_SOURCES = "/.lab/sources.list"
_SHARES = {"packages": MOUNT_POINT, "pool": f"{MOUNT_POINT}/pool"}


def shares(repository: Repository) -> dict[str, str]:
    return {"packages": str(repository.folder), "pool": str(repository.recipe.pool)}


def credential(public_key: str, repository: Repository) -> str:
    """An SMBIOS string from which systemd-tmpfiles writes these files at every boot."""
    sshd = "etc/ssh/sshd_config.d/00-lab.conf"
    # Mounted only when apt looks, so that a boot pays nothing for it.
    mounts = "".join(
        f'"mountpoint -q {point} || mount -m -t 9p -o ro,trans=virtio,msize=512000 {tag} {point}";'
        for tag, point in _SHARES.items()
    )
    files = {
        _KEYS: f"{public_key}\n",
        f"/{sshd}": (repository.recipe.folder / "files" / sshd).read_text("utf-8"),
        _SOURCES: f"deb [trusted=yes] file:{MOUNT_POINT} ./\n",
        "/etc/apt/apt.conf.d/99lab": (
            f'Dir::Etc::SourceList "{_SOURCES}";\nDir::Etc::SourceParts "/dev/null";\n'
            f'Acquire::Languages "none";\nAPT::Update::Pre-Invoke {{{mounts}}};\n'
        ),
    }
    lines = "".join(f"f+~ {path} 0644 - - - {_encoded(text)}\n" for path, text in files.items())
    return f"io.systemd.credential.binary:tmpfiles.extra={_encoded(lines)}"


def _encoded(text: str) -> str:
    return b64encode(text.encode()).decode()
