"""Running the product and a peer in turn. The first argument is the peers' Python."""

import statistics
import subprocess
import sys
import time
from pathlib import Path

HEADER = "| Job | likelier | Peer | Peer's time | Times as fast |\n|---|--:|---|--:|--:|"
HERE = Path(__file__).parent
OURS, PEERS = [sys.executable, HERE / "ours.py"], [sys.argv[1], "-Wignore", HERE / "peers.py"]
COMMAND = Path(sys.executable).with_name("likelier")


def reported(*command):
    """The seconds that a job reports of itself."""
    return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def start_to_exit(*command):
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def side_by_side(label, peer_name, measure, ours, theirs, rounds=3):
    """Take turns, so that a busy moment on the machine does not favour one side."""
    times = [(measure(*ours), measure(*theirs)) for _ in range(rounds)]
    own, peer = map(statistics.median, zip(*times, strict=True))
    print(
        f"| {label} | {shown(own)} | {peer_name} | {shown(peer)} | {peer / own:.3g} |", flush=True
    )


def job(label, peer_name, *arguments, rounds=3):
    side_by_side(label, peer_name, reported, [*OURS, *arguments], [*PEERS, *arguments], rounds)


def shown(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def cost(*command):
    """Seconds from start to exit, and peak megabytes. GNU time keeps ours out of the count."""
    done = subprocess.run(["time", "-f", "%e %M", *command], capture_output=True, check=True)
    seconds, kilobytes = map(float, done.stderr.split()[-2:])
    return seconds, kilobytes / 1024


def costs(*commands, rounds=3):
    """Each command's median cost, taking turns."""
    turns = [[cost(*command) for command in commands] for _ in range(rounds)]
    return [[*map(statistics.median, zip(*own, strict=True))] for own in zip(*turns, strict=True)]


def both(seconds, megabytes):
    return f"{shown(seconds)}, {megabytes:,.0f} MB"
