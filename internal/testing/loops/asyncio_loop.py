"""An asyncio task with a period of 10 ms. With the fault "compute", another task holds it up once.

    python3 asyncio_loop.py FAULT LENGTH_MS

It prints how long the other task kept the event loop, in ns.
"""

import asyncio
import json
import sys
import time

PERIOD = 0.01
CYCLES = 100


async def tick():
    due = time.monotonic()
    for _ in range(CYCLES):
        due += PERIOD
        await asyncio.sleep(due - time.monotonic())


async def hold_up(length):
    await asyncio.sleep(PERIOD * CYCLES / 4)
    start = time.monotonic_ns()
    while time.monotonic_ns() < start + length:
        pass
    return time.monotonic_ns() - start


async def main():
    length = int(sys.argv[2]) * 1000000 if sys.argv[1] == "compute" else 0
    _, longest = await asyncio.gather(tick(), hold_up(length))
    print(json.dumps({"longest": longest}))


if __name__ == "__main__":
    asyncio.run(main())
