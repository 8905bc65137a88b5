"""Forks, and the end of the interpreter. Each script runs in a process of its own."""

import os
import subprocess
import sys

import pytest

import sumac

START = """
import os, signal, sys, threading, time
import numpy as np, sumac
a, b = np.ones((20, 20)), np.ones((20, 20000))
op = sumac.Operator(a, sys.argv[1])
chain = sumac.Chain().array("x", 20).array("y", 20).product("y", [(a, "x")])
steps = sumac.ChainOperator(chain, sys.argv[1])
"""

FORK = """
c = op @ b
if os.fork():
    assert os.wait()[1] == 0 and (op @ b == c).all()
else:
    signal.alarm(20)
    for call in [
        lambda: op @ b,
        lambda: steps(20000, x=b, y=c) or c,
        lambda: sumac.Operator(a, sys.argv[1]) @ b,
        lambda: sumac.Operator(a) @ b,
    ]:
        try:
            print(np.unique(call()), flush=True)
        except RuntimeError as error:
            print(error, flush=True)
    os._exit(0)
"""

DAEMONS = """
def repeat(call):
    while True:
        call()

class Slow:
    def __dlpack_device__(self): return 1, 0
    def __dlpack__(self, **request): repeat(lambda: time.sleep(0.001))

c = op @ b
for call in [lambda: op @ b, lambda: steps(9, x=b, y=c), lambda: op(Slow(), out=c)]:
    threading.Thread(target=repeat, args=[call], daemon=True).start()
time.sleep(0.05)
"""


def run(script, device):
    command = [sys.executable, "-c", START + script, device]
    environment = os.environ | {"OMP_NUM_THREADS": "2"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_a_forked_child_computes_on_the_cpu():
    assert run(FORK, "omp") == 4 * ["[20.]"]


@pytest.mark.parametrize("device", ["opencl:0", "cuda:0", "hip:0"])
def test_a_forked_child_refuses_a_device_whose_driver_it_has_lost(device):
    if device not in sumac.devices():
        pytest.skip(f"there is no {device}")
    *refusals, automatic = run(FORK, device)
    assert len(refusals) == 3 and all('"spawn"' in line for line in refusals)
    assert automatic == "[20.]"


def test_daemon_threads_may_be_inside_a_call_at_exit():
    assert run(DAEMONS, "omp") == []
