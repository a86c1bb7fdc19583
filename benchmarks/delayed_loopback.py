"""Run a command whose every packet to 127.0.0.1 takes some milliseconds longer. Linux only.

    python benchmarks/delayed_loopback.py 2 python benchmarks/dask_peers.py

The command gets a network namespace of its own, so nothing else on the machine is affected. There
the loopback address is routed through a TUN device, and this process holds each packet back. It
needs `unshare`, `ip` and the right to open /dev/net/tun.
"""

import collections
import fcntl
import os
import select
import struct
import subprocess
import sys
import time
from pathlib import Path

TUNSETIFF, BARE_PACKETS = 0x400454CA, 0x1001  # from <linux/if_tun.h>
LARGEST_PACKET = 65535
ROUTING = f"""
link set lo up
link set slow mtu {LARGEST_PACKET} txqueuelen 10000 up
route add 127.0.0.1 dev slow src 127.0.0.1
rule add preference 1 iif slow lookup local
rule delete preference 0
"""


def open_detour():
    device = os.open("/dev/net/tun", os.O_RDWR)
    fcntl.ioctl(device, TUNSETIFF, struct.pack("16sH22x", b"slow", BARE_PACKETS))
    for name, value in {"route_localnet": "1", "accept_local": "1", "rp_filter": "0"}.items():
        for interface in ("all", "slow"):
            Path(f"/proc/sys/net/ipv4/conf/{interface}/{name}").write_text(value)
    subprocess.run(["ip", "-batch", "-"], input=ROUTING, text=True, check=True)
    return device


def relay(device, delay, command):
    held = collections.deque()
    while held or command.poll() is None:
        wait = max(held[0][0] - time.monotonic(), 0) if held else 0.1
        if select.select([device], [], [], wait)[0]:
            held.append((time.monotonic() + delay, os.read(device, LARGEST_PACKET)))
        while held and held[0][0] <= time.monotonic():
            os.write(device, held.popleft()[1])


def main():
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if os.environ.get("UNSHARED_PROCESS") != str(os.getpid()):
        os.environ["UNSHARED_PROCESS"] = str(os.getpid())
        os.execvp("unshare", ["unshare", "--map-root-user", "--net", sys.executable, *sys.argv])
    delay, device = float(sys.argv[1]) / 1000, open_detour()
    with subprocess.Popen(sys.argv[2:]) as command:
        relay(device, delay, command)
    return command.returncode


if __name__ == "__main__":
    sys.exit(main())
