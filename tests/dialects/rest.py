"""Serves routes on loopback, at the port that is the program's argument."""

import http.server
import json
import re
import sys
import threading
import urllib.parse
from dataclasses import dataclass


@dataclass
class Request:
    host: str
    query: dict
    body: dict


class Refusal(Exception):
    """Its arguments are a status and a body."""


def serve(routes):
    """A route is a pattern of `METHOD /path`. Its function takes the request and the groups."""
    one_at_a_time = threading.Lock()

    def route(line, request):
        for pattern, function in routes.items():
            if found := re.fullmatch(pattern, line):
                with one_at_a_time:
                    return function(request, *found.groups())
        raise Refusal(501, {"message": f"the relay has no {line}"})

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            path, _, query = self.path.partition("?")
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
            request = Request(self.headers["Host"], dict(urllib.parse.parse_qsl(query)), body)
            try:
                status, body = 200, route(f"{self.command} {urllib.parse.unquote(path)}", request)
            except Refusal as refusal:
                status, body = refusal.args
            if not isinstance(body, bytes):
                body = json.dumps(body, separators=(",", ":")).encode()
            self.send_response(status)
            self.send_header("Content-Length", len(body))
            self.end_headers()
            self.wfile.write(body)

        do_POST = do_DELETE = do_GET

    http.server.ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Handler).serve_forever()
