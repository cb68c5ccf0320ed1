"""A relay on loopback that holds up every reply, and that can go down. It works with any browser."""

import socket
import threading
import time
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

USUAL_DELAY = 0.1


class SlowNetwork(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, url):
        super().__init__(("127.0.0.1", 0), Relay)
        self.service, self.url = (
            ("127.0.0.1", urlsplit(url).port),
            f"http://127.0.0.1:{self.server_address[1]}/",
        )
        self.is_down = False
        self.replies_flow = threading.Event()
        self.replies_flow.set()
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()


class Relay(BaseRequestHandler):
    def handle(self):
        with suppress(OSError), socket.create_connection(self.server.service) as service:
            threading.Thread(target=self.pass_replies, args=(service,), daemon=True).start()
            while (sent := self.request.recv(2**16)) and not self.server.is_down:
                service.sendall(sent)

    def pass_replies(self, service):
        with suppress(OSError):
            while reply := service.recv(2**22):
                time.sleep(USUAL_DELAY)
                self.server.replies_flow.wait()
                self.request.sendall(reply)
            self.request.shutdown(socket.SHUT_RDWR)
