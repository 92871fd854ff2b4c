"""A GitHub on loopback: its API, with pages and rate limits, and git's HTTP through `git http-backend`."""

import base64
import json
import os
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKEN = "ghp_made_up_for_these_tests"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        scheme, _, secret = self.headers.get("Authorization", "").partition(" ")
        secret = base64.b64decode(secret).decode().partition(":")[2] if scheme == "Basic" else secret
        hub.seen.append((url.path, secret))
        if hub.silent:
            hub.closing.wait()
        elif hub.moved_to:
            self.answer(302, b"", {"Location": hub.moved_to + self.path})
        elif url.path.startswith("/api/v3/"):
            self.api(url.path.removeprefix("/api/v3/"), int(parse_qs(url.query).get("page", "1")[0]), secret)
        elif secret != TOKEN:
            self.answer(401, b"", {"WWW-Authenticate": 'Basic realm="git"'})
        else:
            self.git(url)

    do_POST = do_GET

    def api(self, path, page, secret):
        hub = self.server
        if hub.refusals:
            status, headers = hub.refusals.pop(0)
            return self.answer(status, b"{}", headers)
        if secret != TOKEN or path not in hub.answers:
            return self.answer(401 if secret not in ("", TOKEN) else 404, b"{}", {})
        body, headers = hub.answers[path], {}
        if isinstance(body, list):
            if len(body) > 2 * page:
                headers["Link"] = f'<{hub.next_pages_at}/api/v3/{path}?page={page + 1}>; rel="next"'
            body = body[2 * page - 2 : 2 * page]
        return self.answer(200, json.dumps(body).encode(), headers)

    def git(self, url):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.root),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "REQUEST_METHOD": self.command,
            "PATH_INFO": url.path,
            "QUERY_STRING": url.query,
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        output = subprocess.run(
            ["git", "http-backend"], input=sent, env=variables, capture_output=True
        ).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), body, headers)

    def answer(self, status, body, headers):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(body)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serve(root):
    """Every repository under `root` is private. The API gives `answers[path]`, two items a page."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as hub:
        hub.url = hub.next_pages_at = f"http://127.0.0.1:{hub.server_port}"
        hub.root, hub.answers, hub.refusals, hub.seen = root, {}, [], []
        hub.moved_to, hub.silent, hub.closing = None, False, threading.Event()
        threading.Thread(target=hub.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
