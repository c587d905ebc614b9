"""The API server, as a broker's service account sees it."""

from __future__ import annotations

import base64
import http.client
import json
import os
import ssl
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from clustertool.errors import ClustertoolError
from clustertool.logins.kubernetes.kubectl import Object, kubectl
from clustertool.logins.settings import Settings

ACCOUNT = "broker"
_OF_POD = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_ANSWER_SECONDS = 15


class Api:
    """Objects of one namespace. `kind` is a resource's name: jobs, pods, secrets or services."""

    def __init__(self, server: str, authority: str | None, token: str, namespace: str) -> None:
        # Not the default context, which from Python 3.13 refuses the authorities of older clusters.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=authority) if authority else context.load_default_certs()
        self._server = urlsplit(server)
        self._connection = http.client.HTTPSConnection(
            self._server.netloc, timeout=_ANSWER_SECONDS, context=context
        )
        self._headers = {"Authorization": f"Bearer {token.strip()}", "Content-Type": "application/json"}
        self._namespace = namespace

    def get(self, kind: str, name: str) -> Object | None:
        return self._ask("GET", kind, f"/{name}", None, {404})

    def select(self, kind: str, labels: str) -> list[Object]:
        found = self._ask("GET", kind, f"?{urlencode({'labelSelector': labels})}", None, set())
        return list(found["items"]) if found else []

    def create(self, kind: str, wanted: Object) -> Object | None:
        """None if the name is taken."""
        return self._ask("POST", kind, "", wanted, {409})

    def delete(self, kind: str, found: Object) -> None:
        """What it owns follows it. Another object that has its name by now is left alone."""
        options = {"propagationPolicy": "Background", "preconditions": {"uid": found["metadata"]["uid"]}}
        self._ask("DELETE", kind, f"/{found['metadata']['name']}", options, {404, 409})

    def _ask(self, method: str, kind: str, rest: str, body: Object | None, usual: set[int]) -> Object | None:
        group = "apis/batch/v1" if kind == "jobs" else "api/v1"
        path = f"{self._server.path.rstrip('/')}/{group}/namespaces/{self._namespace}/{kind}{rest}"
        try:
            self._connection.request(method, path, json.dumps(body) if body else None, self._headers)
            response = self._connection.getresponse()
            answer = response.read()
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            raise ClustertoolError(f"Kubernetes does not answer: {error}") from None
        if response.status in usual:
            return None
        if response.status >= 300:
            is_status = response.headers.get_content_type() == "application/json"
            cause = json.loads(answer).get("message") if is_status else response.reason
            raise ClustertoolError(f"Kubernetes refused: {cause}")
        return dict(json.loads(answer))


def open_api(settings: Settings) -> Api:
    """On a node, the site's credentials only get us a short-lived token of the same account."""
    namespace = settings.backend_settings["namespace"]
    if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
        server = f"https://{f'[{host}]' if ':' in host else host}:{os.environ['KUBERNETES_SERVICE_PORT']}"
        return Api(server, (_OF_POD / "ca.crt").read_text(), (_OF_POD / "token").read_text(), namespace)
    view = ("config", "view", "--minify", "--flatten", "--output=jsonpath={.clusters[0].cluster}")
    cluster = json.loads(kubectl(settings, *view))
    authority = base64.b64decode(cluster.get("certificate-authority-data", "")).decode()
    return Api(cluster["server"], authority, kubectl(settings, "create", "token", ACCOUNT), namespace)
