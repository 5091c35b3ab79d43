"""On PYTHONPATH, this stops and records every attempt to look up or reach another machine."""

import ipaddress
import os
import sys

HOST_OF = {
    "socket.connect": lambda _, address: address[0] if isinstance(address, tuple) else None,
    "socket.sendto": lambda _, address: address[0] if isinstance(address, tuple) else None,
    "socket.getaddrinfo": lambda host, *_: host,
    "socket.gethostbyname": lambda host: host,
}


def is_local(host):
    try:
        return ipaddress.ip_address(os.fsdecode(host)).is_loopback
    except ValueError:
        return os.fsdecode(host) == "localhost"


def guard(event, arguments):
    host = HOST_OF[event](*arguments) if event in HOST_OF else None
    if host and not is_local(host):
        with open(os.environ["ATTEMPTS_LOG"], "a") as log:  # noqa: PTH123
            print(event, host, file=log)
        raise OSError(f"{host} is beyond loopback")


sys.addaudithook(guard)
