"""Stands between a writer and the S3 server, on loopback, and misbehaves on demand."""

import http.client
import http.server
import threading
import time


class Relay(http.server.ThreadingHTTPServer):
    """Runs during a `with` block."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.target, self.endpoint = server.port, f"http://127.0.0.1:{self.server_address[1]}"
        self.delay = 0
        """The seconds that each request takes."""
        self.answers = threading.Event()
        self.holds = None
        """The next put of a key with this in it gets no answer, and goes to `held`."""
        self.held = []
        self.takes_conditions = True
        self.puts = []

    def deliver(self, method, path, headers, body):
        connection = http.client.HTTPConnection("127.0.0.1", self.target)
        connection.request(method, path, body, headers)
        answer = connection.getresponse()
        return answer.status, answer.getheaders(), answer.read()

    def __enter__(self):
        self.answers.set()
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.answers.set()
        self.shutdown()
        self.server_close()


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_PUT(self):
        relay, self.close_connection = self.server, True
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = self.command, self.path, dict(self.headers), body
        relay.answers.wait()
        time.sleep(relay.delay)
        if self.command == "PUT":
            relay.puts.append(self.path)
            if relay.holds and relay.holds in self.path:
                relay.holds = None
                relay.held.append(request)
                return
        if relay.takes_conditions or not any(name.startswith("If-") for name in self.headers):
            status, headers, body = relay.deliver(*request)
        else:
            status, headers, body = 501, [], b"<Error><Code>NotImplemented</Code></Error>"
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Connection", "close")
        self.end_headers()
        self.wfile.write(body)

    do_GET = do_HEAD = do_PUT

    def log_message(self, *arguments):
        pass
