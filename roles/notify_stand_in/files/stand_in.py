#!/usr/bin/python3 -IS
"""Usage: notify-stand-in SMTP_PORT HTTP_PORT   Records what it is sent, as one line of JSON each."""

from __future__ import annotations

import email
import email.policy
import json
import socketserver
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

RECORD = "/var/log/clustertool-notices"


def record(**fields: object) -> None:
    with open(RECORD, "a", encoding="utf-8") as file:
        file.write(json.dumps(fields) + "\n")


class Relay(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        self.wfile.write(b"220 stand-in\r\n")
        for line in self.rfile:
            verb = line[:4].upper()
            if verb == b"DATA":
                self.wfile.write(b"354 go on\r\n")
                self._take_message()
            self.wfile.write(b"221 bye\r\n" if verb == b"QUIT" else b"250 ok\r\n")

    def _take_message(self) -> None:
        lines = []
        while (line := self.rfile.readline()) not in (b".\r\n", b""):
            lines.append(line.removeprefix(b"."))
        mail = email.message_from_bytes(b"".join(lines), policy=email.policy.default)
        record(by="mail", to=mail["To"], subject=mail["Subject"], text=mail.get_content())


class Webhook(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        record(by="webhook", **json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(204)
        self.end_headers()


if __name__ == "__main__":
    smtp, http = (("127.0.0.1", int(port)) for port in sys.argv[1:])
    socketserver.TCPServer.allow_reuse_address = True
    threading.Thread(target=socketserver.TCPServer(smtp, Relay).serve_forever, daemon=True).start()
    HTTPServer(http, Webhook).serve_forever()
