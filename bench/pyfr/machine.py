"""Lets many solvers set up at once, and stops all the others while one case is timed."""

import contextlib
import fcntl
import importlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

Interval = tuple[float, float]


@contextlib.contextmanager
def exclusive(lock: Path) -> Iterator[Interval]:
    """Keeps other processes' measurements off the device. Yields the time spent waiting."""
    start = time.monotonic()
    with lock.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield start, time.monotonic()


def seconds_outside(span: Interval, gaps: Iterable[Interval]) -> float:
    """The gaps may overlap."""
    reached, end = span
    seconds = 0.0
    for first, last in sorted([*gaps, (end, end)]):
        seconds += max(min(first, end) - reached, 0)
        reached = max(reached, last)
    return seconds


class Machine:
    def __init__(self, lock: Path) -> None:
        self.lock = lock
        self.pauses: list[Interval] = []
        self.peak_device_bytes: dict[int, int] = {}
        self._processes: list[subprocess.Popen[bytes]] = []
        self._closed = False
        # Held for work in this process that would disturb a measurement.
        self.turn = threading.RLock()

    def start(self, command: list[str], **options: Any) -> subprocess.Popen[bytes]:
        with self.turn:
            if self._closed:
                raise RuntimeError("the benchmark was interrupted")
            process = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, process_group=0, **options
            )
            self._processes.append(process)
        return process

    def end(self, process: subprocess.Popen[bytes]) -> None:
        """Also ends the compilers and helpers that it started."""
        with self.turn:
            _send([process], signal.SIGKILL)
            self._processes.remove(process)
            process.wait()

    def close(self) -> None:
        self._closed = True
        _send(self._processes.copy(), signal.SIGKILL)

    @contextlib.contextmanager
    def only(self, running: Collection[subprocess.Popen[bytes]]) -> Iterator[None]:
        with self.turn, exclusive(self.lock):
            others = [process for process in self._processes if process not in running]
            start = time.monotonic()
            self.pauses.append((start, float("inf")))
            _send(others, signal.SIGSTOP)
            try:
                yield
            finally:
                _send(others, signal.SIGCONT)
                self.pauses[-1] = start, time.monotonic()

    def watch_nvidia_memory(self) -> None:
        """Samples each process's memory on the first GPU, between measurements."""
        nvml = importlib.import_module("pynvml")
        nvml.nvmlInit()
        device = nvml.nvmlDeviceGetHandleByIndex(0)

        def watch() -> None:
            peaks = self.peak_device_bytes
            while not self._closed:
                with self.turn:
                    for user in nvml.nvmlDeviceGetComputeRunningProcesses(device):
                        peaks[user.pid] = max(peaks.get(user.pid, 0), user.usedGpuMemory or 0)
                time.sleep(0.05)

        threading.Thread(target=watch, daemon=True).start()


def _send(processes: Iterable[subprocess.Popen[bytes]], number: int) -> None:
    for process in processes:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, number)
