"""Serves the page on the loopback interface, and trades messages with it over a WebSocket.

A trip through Playwright costs ten times as much, and takes bytes only as text. A message is the
length of some JSON, that JSON, and the bytes that it refers to.
"""

from __future__ import annotations

import json
import secrets
import selectors
import socket
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from websockets.frames import Frame, Opcode
from websockets.http11 import Request
from websockets.server import ServerProtocol

from gpuconform.backends.base import Unavailable

_SCRIPTS = ("mapping.js", "methods.js", "page.js")
_CONNECT_SECONDS = 120
_CHUNK = 1 << 18


class LinkClosed(Exception):
    """The page, or the whole browser, has gone."""


class Link:
    def __init__(self, open_page: Callable[[str], object]) -> None:
        secret = f"/{secrets.token_hex(16)}"
        with socket.create_server(("127.0.0.1", 0)) as server:
            open_page(f"http://127.0.0.1:{server.getsockname()[1]}{secret}")
            self._socket, self._protocol = _serve_until_upgraded(server, secret)
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def exchange(self, message: object, blobs: Sequence[bytes] = ()) -> tuple[Any, memoryview]:
        """Send a message, and return the answer and its bytes. The supervisor bounds the wait."""
        text = json.dumps(message, separators=(",", ":"), allow_nan=False).encode()
        try:
            self._protocol.send_binary(b"".join([len(text).to_bytes(4, "little"), text, *blobs]))
            _flush(self._socket, self._protocol)
            answer = self._receive()
        except (OSError, LinkClosed) as error:
            self.close()
            raise LinkClosed from error
        end = 4 + int.from_bytes(answer[:4], "little")
        return json.loads(answer[4:end]), memoryview(answer)[end:]

    def close(self) -> None:
        self._socket.close()

    def _receive(self) -> bytearray:
        answer = bytearray()
        while data := self._socket.recv(_CHUNK):
            self._protocol.receive_data(data)
            for frame in self._protocol.events_received():
                assert isinstance(frame, Frame)
                if frame.opcode is Opcode.CLOSE:
                    raise LinkClosed
                if frame.opcode in (Opcode.BINARY, Opcode.CONT):
                    answer += frame.data
                    if frame.fin:
                        return answer
        raise LinkClosed


def _flush(connection: socket.socket, protocol: ServerProtocol) -> None:
    for data in protocol.data_to_send():
        connection.sendall(data)


def _serve_until_upgraded(
    server: socket.socket, secret: str
) -> tuple[socket.socket, ServerProtocol]:
    """Chromium opens spare connections and says nothing on them, so all are watched at once."""
    with selectors.DefaultSelector() as selector:
        selector.register(server, selectors.EVENT_READ)
        try:
            while ready := selector.select(_CONNECT_SECONDS):
                connection, protocol = ready[0][0].fileobj, ready[0][0].data
                assert isinstance(connection, socket.socket)
                if connection is server:
                    protocol = ServerProtocol(max_size=None)
                    selector.register(server.accept()[0], selectors.EVENT_READ, protocol)
                elif (upgraded := _answer(connection, protocol, secret)) is not None:
                    selector.unregister(connection)
                    if upgraded:
                        return connection, protocol
                    connection.close()
        finally:
            for key in selector.get_map().values():
                assert isinstance(key.fileobj, socket.socket)
                key.fileobj.close()
    raise Unavailable("the browser did not load its page from 127.0.0.1")


def _answer(connection: socket.socket, protocol: ServerProtocol, secret: str) -> bool | None:
    """Whether the connection has become the page's WebSocket. None while that is still open."""
    try:
        data = connection.recv(_CHUNK)
        protocol.receive_data(data)
        request = next(iter(protocol.events_received()), None)
        if not isinstance(request, Request):
            return None if data and not protocol.handshake_exc else False
        if request.path == f"{secret}/socket":
            response = protocol.accept(request)
        elif request.path == secret:
            scripts = (Path(__file__).with_name(name).read_text("utf-8") for name in _SCRIPTS)
            response = protocol.reject(200, f"<!doctype html><script>{''.join(scripts)}</script>")
            del response.headers["Content-Type"]
            response.headers["Content-Type"] = "text/html; charset=utf-8"
        else:
            response = protocol.reject(404, "")
        protocol.send_response(response)
        _flush(connection, protocol)
    except OSError:
        return False
    return bool(response.status_code == 101)
