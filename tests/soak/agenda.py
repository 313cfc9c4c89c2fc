import heapq
import itertools
import time


class Agenda:
    """Runs generators in one thread. Each yields the seconds until its next request."""

    def __init__(self):
        self._numbers = itertools.count()
        self._tasks = []

    def add(self, task, pause=0):
        heapq.heappush(self._tasks, (time.monotonic() + pause, next(self._numbers), task))

    def run(self, stopped):
        while not stopped.wait(self._tasks[0][0] - time.monotonic()):
            *_, task = heapq.heappop(self._tasks)
            if (pause := next(task, None)) is not None:
                self.add(task, pause)
