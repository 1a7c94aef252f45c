"""Receivers on loopback, which write what they take into the working folder.

Usage: receivers.py hl7 PORT [--tls PEM] [--refuse N] [--commit]
       receivers.py terse PORT --to PORT

hl7 keeps each message as hl7-N, and turns down the first N. With --commit it speaks release 2 of
MLLP. terse relays DICOM to another port, and takes the transfer syntax out of each rejected
presentation context, as some archives do.
"""

import argparse
import socket
import socketserver
import ssl
import threading
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("kind")
parser.add_argument("port", type=int)
parser.add_argument("--tls")
parser.add_argument("--refuse", type=int, default=0)
parser.add_argument("--commit", action="store_true")
parser.add_argument("--to", type=int)
ARGUMENTS = parser.parse_args()
refused: list[bytes] = []


def takes(report: bytes) -> bool:
    if len(refused) < ARGUMENTS.refuse:
        refused.append(report)
        return False
    assert all(earlier == report for earlier in refused), "a retry differs"
    ARGUMENTS.refuse = 0
    refused.clear()
    return True


def keep(name: str, content: bytes) -> None:
    Path(f".{name}").write_bytes(content)
    Path(f".{name}").rename(name)


class Hl7(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        frame = b""
        while not frame.endswith(b"\x1c\r"):
            if not (byte := self.rfile.read(1)):
                return
            frame += byte
        message, code = frame[1:-2], b"AE"
        if takes(message):
            keep(f"hl7-{len(list(Path().glob('hl7-*'))) + 1}", message)
            code = b"AA"
        answer = b"MSA|%b|%b|No order for Quillfeather" % (code, message.split(b"|")[9])
        if ARGUMENTS.commit:
            self.wfile.write(b"\x0b\x06\x1c\r")
        self.wfile.write(b"\x0bMSH|^~\\&|||||||ACK|1|P|2.5.1\r%b\r\x1c\r" % answer)


def without_rejected_syntaxes(acceptance: bytes) -> bytes:
    kept, rest = acceptance[:68], acceptance[68:]
    while rest:
        end = 4 + int.from_bytes(rest[2:4])
        item, rest = rest[:end], rest[end:]
        kept += b"\x21\0\0\4" + item[4:8] if item[0] == 0x21 and item[6] else item
    return kept


class Terse(socketserver.BaseRequestHandler):
    def handle(self) -> None:
        def upwards() -> None:
            while sent := self.request.recv(1 << 16):
                archive.sendall(sent)
            archive.shutdown(socket.SHUT_WR)

        with socket.create_connection(("127.0.0.1", ARGUMENTS.to)) as archive:
            threading.Thread(target=upwards, daemon=True).start()
            answers = archive.makefile("rb")
            while head := answers.read(6):
                body = answers.read(int.from_bytes(head[2:]))
                body = without_rejected_syntaxes(body) if head[0] == 2 else body
                self.request.sendall(head[:2] + len(body).to_bytes(4) + body)


def main() -> None:
    handlers: dict[str, type[socketserver.BaseRequestHandler]]
    handlers = {"hl7": Hl7, "terse": Terse}
    socketserver.TCPServer.allow_reuse_address = True
    server = socketserver.TCPServer(("127.0.0.1", ARGUMENTS.port), handlers[ARGUMENTS.kind])
    if ARGUMENTS.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(ARGUMENTS.tls, Path(ARGUMENTS.tls).with_suffix(".key"))
        server.socket = context.wrap_socket(server.socket, server_side=True)
    server.serve_forever()


if __name__ == "__main__":
    main()
