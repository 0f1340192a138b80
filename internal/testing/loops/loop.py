"""A loop that sleeps for a fixed time in each cycle, and measures itself.

    python3 loop.py PERIOD_US CYCLES

It prints one line of JSON, as loop.c does: its wake-ups, and their median and worst lateness in ns.
time.sleep takes a length, so the deadline here is a little earlier than the one that the kernel is given.
"""

import json
import sys
import time


def main():
    period = int(sys.argv[1]) * 1000
    cycles = int(sys.argv[2])
    seconds = period / 1e9
    lateness = [0] * cycles
    for n in range(cycles):
        before = time.monotonic_ns()
        time.sleep(seconds)
        lateness[n] = time.monotonic_ns() - before - period
    lateness.sort()
    print(json.dumps({"count": cycles, "p50": lateness[(cycles - 1) // 2], "max": lateness[-1]}))


if __name__ == "__main__":
    main()
