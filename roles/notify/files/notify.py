#!/usr/bin/python3 -IS
"""Usage: notify TEXT | notify --deliver

Queues a notice for the admins. --deliver is the service that sends what is queued, until it is taken.
Each channel has its own queue, so one that is down neither holds up nor repeats the other.
"""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path
from typing import Any

SETTINGS = Path("/etc/clustertool/notify.json")
# A full disk may be the very trouble to tell of.
SPOOL, SPOOL_IN_MEMORY = Path("/var/spool/clustertool-notify"), Path("/run/clustertool-notify")
# A thousand nodes that fail together make a few messages, not a thousand.
MOST_AT_ONCE = 200
PAUSE_SECONDS, RETRY_SECONDS, TIMEOUT_SECONDS = 2, 15, 20
SUBJECT_LENGTH = 150


def queue(text: str, channels: list[str]) -> None:
    for channel in channels:
        try:
            store(text, SPOOL / channel)
        except OSError:
            store(text, SPOOL_IN_MEMORY / channel)


def store(text: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    aside = folder.with_name(f"{time.time_ns()}-{os.getpid()}")
    with open(aside, "wb") as file:
        file.write(os.fsencode(text))
        file.flush()
        os.fsync(file.fileno())
    aside.rename(folder / aside.name)


def send_mail(mail: dict[str, Any], cluster: str, notices: list[str]) -> None:
    import smtplib
    import ssl
    from email.message import EmailMessage
    from email.utils import formatdate, make_msgid

    more = f" (and {len(notices) - 1} more)" if notices[1:] else ""
    message = EmailMessage()
    message["Subject"] = f"[{cluster}] {' '.join(notices[0].split())[:SUBJECT_LENGTH]}{more}"
    message["From"], message["To"] = mail["sender"], ", ".join(mail["to"])
    message["Date"], message["Message-ID"] = formatdate(), make_msgid(domain=cluster)
    message.set_content("\n".join(notices))
    with smtplib.SMTP(mail["relay"], mail["port"], timeout=TIMEOUT_SECONDS) as relay:
        if mail["tls"]:
            relay.starttls(context=ssl.create_default_context())
        relay.send_message(message)


def send_webhook(webhook: dict[str, Any], cluster: str, notices: list[str]) -> None:
    import http.client
    import urllib.request

    text = "\n".join(f"[{cluster}] {notice}" for notice in notices)
    body = json.dumps({"text": text, "cluster": cluster, "notices": notices}).encode()
    try:
        request = urllib.request.Request(webhook["url"], body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            if response.url != request.full_url:
                raise OSError("it redirects, which drops the notice")
    except (ValueError, http.client.HTTPException) as error:
        # Their text may quote the address, which may be a secret.
        raise OSError(f"bad address or answer ({type(error).__name__})") from None


def deliver(settings: dict[str, Any]) -> None:
    senders = {"mail": send_mail, "webhook": send_webhook}
    not_before = dict.fromkeys(settings["channels"], 0.0)
    while True:
        for channel, details in settings["channels"].items():
            waiting = (file for spool in (SPOOL, SPOOL_IN_MEMORY) for file in (spool / channel).glob("*"))
            files = sorted(waiting, key=lambda file: file.name)[:MOST_AT_ONCE]
            if not files or time.monotonic() < not_before[channel]:
                continue
            try:
                senders[channel](
                    details, settings["cluster"], [f.read_text("utf-8", "replace") for f in files]
                )
            except OSError as error:
                print(f"{channel} failed, and will be tried again: {error}", flush=True)
                not_before[channel] = time.monotonic() + RETRY_SECONDS
            else:
                for file in files:
                    file.unlink()
        time.sleep(PAUSE_SECONDS)


def main(arguments: list[str]) -> None:
    if len(arguments) != 1 or arguments[0] in ("-h", "--help"):
        sys.exit(__doc__)
    os.umask(0o077)
    settings = json.loads(SETTINGS.read_bytes())
    if arguments == ["--deliver"]:
        deliver(settings)
    else:
        queue(arguments[0], list(settings["channels"]))


if __name__ == "__main__":
    main(sys.argv[1:])
