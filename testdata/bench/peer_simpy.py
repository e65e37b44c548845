"""The workloads of pingpong.lua, hold.lua and mm1.lua in SimPy: peer_simpy.py WORKLOAD N."""

import random
import sys

import simpy


class Channel:
    """A rendezvous, which SimPy lacks: whoever comes first waits for an event that the other triggers."""

    def __init__(self, env):
        self.env, self.first, self.message = env, None, None

    def meet(self):
        if self.first is None:
            self.first = self.env.event()
            yield self.first
        else:
            self.first.succeed()
            self.first = None


def pingpong(env, n):
    channel, total = Channel(env), 0

    def send():
        for i in range(1, n + 1):
            yield env.timeout(1e-6)
            channel.message = i
            yield from channel.meet()

    def receive():
        nonlocal total
        for _ in range(n):
            yield from channel.meet()
            total += channel.message

    run(env, [send(), receive()])
    return total == n * (n + 1) // 2


def hold(env, n):
    draw, wakes = random.Random(1).expovariate, 0

    def sleep():
        nonlocal wakes
        for _ in range(100):
            yield env.timeout(draw(1.0))
            wakes += 1

    run(env, [sleep() for _ in range(n)])
    return wakes == 100 * n


def mm1(env, n):
    gap, service = random.Random(1).expovariate, random.Random(2).expovariate
    queue, total = simpy.Store(env), 0.0

    def arrive():
        for _ in range(n):
            yield env.timeout(gap(0.8))
            queue.put(env.now)

    def serve():
        nonlocal total
        for _ in range(n):
            arrived = yield queue.get()
            yield env.timeout(service(1.0))
            total += env.now - arrived

    run(env, [arrive(), serve()])
    return abs(total / n - 5) < 0.5


def run(env, processes):
    for process in processes:
        env.process(process)
    env.run()


if not globals()[sys.argv[1]](simpy.Environment(), int(sys.argv[2])):
    sys.exit("wrong result")
