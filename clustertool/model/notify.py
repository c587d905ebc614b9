"""Checks how admins are notified, and says what stands in for that in the lab."""

from __future__ import annotations

from clustertool.model.cluster import Cluster, Node
from clustertool.model.sections import ClusterFile
from clustertool.model.sections.notify import Notify
from clustertool.model.source import Source

STAND_IN_MAIL_PORT, STAND_IN_WEB_PORT = 2525, 8025


def check_notify(source: Source, file: ClusterFile, cluster: Cluster, samples: list[Node]) -> None:
    notify = cluster.notify
    if not notify or ("notify",) in source.damaged:
        return
    if not (notify.mail or notify.webhook or notify.webhook_secret):
        source.error(("notify",), "notify names no way to reach anyone", "add `mail` or `webhook`")
    if notify.mail and not notify.mail.to:
        source.error(("notify", "mail", "to"), "the mail would go to nobody", "add an address")
    if notify.webhook and notify.webhook_secret:
        source.error(("notify", "webhook"), "there is both a webhook and a webhook_secret", "keep one")


def notify_stand_in(notify: Notify | None) -> Notify | None:
    """Everything goes to a recorder on the sender's own loopback."""
    if not notify:
        return None
    relay = {"relay": "127.0.0.1", "port": STAND_IN_MAIL_PORT, "tls": False}
    has_webhook = notify.webhook or notify.webhook_secret
    return Notify.model_construct(
        mail=notify.mail.model_copy(update=relay) if notify.mail else None,
        webhook=f"http://127.0.0.1:{STAND_IN_WEB_PORT}/" if has_webhook else None,
    )
