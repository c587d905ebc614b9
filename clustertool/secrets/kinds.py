"""The kinds of secret that roles can ask for."""

from __future__ import annotations

import secrets

from clustertool.errors import ClustertoolError


def generate(kind: str) -> bytes:
    if kind == "key":
        return secrets.token_bytes(128)
    if kind == "password":
        return secrets.token_hex(24).encode()
    from cryptography.hazmat.primitives import serialization as form
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

    key = Ed25519PrivateKey.generate()
    return key.private_bytes(form.Encoding.PEM, form.PrivateFormat.OpenSSH, form.NoEncryption())


def adopted(kind: str, printed: bytes) -> bytes:
    """A command that prints a password ends the line; any other secret is taken byte for byte."""
    return printed.rstrip(b"\r\n") if kind == "password" else printed


def public_key(name: str, private: bytes) -> str:
    from cryptography.hazmat.primitives import serialization as form

    try:
        key = form.load_ssh_private_key(private, None).public_key()
    except (ValueError, TypeError):
        raise ClustertoolError(
            f"the secret {name} is not an OpenSSH private key without a passphrase"
        ) from None
    return key.public_bytes(form.Encoding.OpenSSH, form.PublicFormat.OpenSSH).decode()


def as_entered(value: bytes) -> bytes:
    """`echo` and editors end a line of text; a binary key may end in the same byte by chance."""
    line = value.removesuffix(b"\n").removesuffix(b"\r")
    text = line.decode(errors="replace")
    return line if text.isprintable() and "\N{REPLACEMENT CHARACTER}" not in text else value
