"""Which key exchanges, ciphers and MACs to offer."""

from __future__ import annotations

import functools

from asyncssh.encryption import get_default_encryption_algs, get_encryption_algs
from asyncssh.kex import get_default_kex_algs, get_kex_algs
from asyncssh.mac import get_default_mac_algs, get_mac_algs

from clustertool.fanout.ssh_config import matches

OPTIONS = {"kexalgorithms": "kex_algs", "ciphers": "encryption_algs", "macs": "mac_algs"}  # ssh's: asyncssh's


def _ordered(names: list[bytes], *prefixes: str) -> list[str]:
    texts = [name.decode() for name in names if not name.endswith(b"sha1")]
    return list(dict.fromkeys(text for prefix in prefixes for text in texts if text.startswith(prefix)))


KEY_EXCHANGES = _ordered(
    get_default_kex_algs(), "mlkem768x25519", "mlkem", "sntrup", "curve25519", "curve448", "ecdh", "diffie"
)
_PREFERRED = {
    "kexalgorithms": KEY_EXCHANGES,
    # With AES instructions, GCM is several times as fast as chacha20.
    "ciphers": _ordered(get_default_encryption_algs(), "aes256-gcm", "aes128-gcm", ""),
    "macs": _ordered(get_default_mac_algs(), "hmac-sha2"),
}
_SUPPORTED = {"kexalgorithms": get_kex_algs(), "ciphers": get_encryption_algs(), "macs": get_mac_algs()}


@functools.cache
def choose(keyword: str, setting: str) -> list[str]:
    """What this ssh setting allows; one that begins with +, - or ^ changes the default."""
    preferred, patterns = _PREFERRED[keyword], setting.lstrip("+-^").split(",")
    if not setting or setting.startswith("-"):
        return [name for name in preferred if not matches(name, patterns)]
    supported = [name.decode() for name in _SUPPORTED[keyword]]
    named = [name for pattern in patterns for name in supported if matches(name, [pattern])]
    return {"+": preferred + named, "^": named + preferred}.get(setting[0], named)
