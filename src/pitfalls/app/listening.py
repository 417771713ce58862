"""What the dashboard and the receiver of spans share: opening a port, and telling loopback from the rest."""

import ipaddress
import os
import re
import socket
from collections.abc import Iterable

from pitfalls.taxonomy.errors import PitfallsError

_LOOPBACK_NAME = re.compile(r"(?:[\w.-]+\.)?localhost|127(?:\.\d+){3}|::1")


def open_port(host: str, ports: Iterable[int], option: str) -> socket.socket:
    """A socket that listens on the first of these ports that is free. `option` is how the user chooses another."""
    for port in ports:
        try:
            return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
        except OSError as error:
            cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
    raise PitfallsError(f"Cannot listen on {host}, port {port}: {cause}. Choose another with {option} or --host.")


def is_loopback(host: str) -> bool:
    """Of an address to listen on."""
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def is_loopback_name(name: str | None) -> bool:
    """Of the name by which a request asks. Another site can point a name of its own at 127.0.0.1."""
    return bool(_LOOPBACK_NAME.fullmatch(name or ""))


def url_of(host: str, port: int) -> str:
    """Where this machine reaches a server that listens so."""
    if host in ("0.0.0.0", "::"):
        host = "localhost"
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
