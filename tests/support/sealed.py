"""The `comptoir` command, unable to look up or reach anything but loopback. Each attempt is printed."""

import asyncio
import ipaddress
import socket
import sys

import uvloop

from comptoir.cli.main import main


def is_local(host):
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host in {None, "localhost"}


def seal(event, arguments):
    if event in {"socket.getaddrinfo", "socket.gethostbyname"}:
        host = arguments[0].decode() if isinstance(arguments[0], bytes) else arguments[0]
    elif event in {"socket.connect", "socket.sendto"} and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    if not is_local(host):
        print(f"SEALED {host!a}", file=sys.stderr, flush=True)
        raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")


if __name__ == "__main__":
    # uvloop looks up and connects in C, where the hook would not see it.
    uvloop.run = asyncio.run
    sys.addaudithook(seal)
    main()
