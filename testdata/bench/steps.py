"""steps.lua from Python: weft launch -n FEDERATES python3 steps.py STEPS EVENTS."""

import sys
from time import perf_counter

import weft

steps, events = map(int, sys.argv[1:])
with weft.join() as job:
    topic = f"from{job.rank}"
    others = [f"from{rank}" for rank in range(job.size) if rank != job.rank]
    with job.federate(lookahead=1, publish=[topic], subscribe=others) as federate:
        began, received = 0.0, 0
        for time in range(1, steps + 2):
            if time == 2:
                began = perf_counter()
            for _ in range(events):
                federate.send(topic, time, b"12345678")
            received += len(federate.advance(time).events)
        took = perf_counter() - began
    if received != (steps + 1) * events * len(others):
        sys.exit("an event is missing")
    if job.rank == 0:
        print(f"steps_per_s\n{steps / took}")
