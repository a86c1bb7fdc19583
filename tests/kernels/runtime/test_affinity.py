"""Teams use every allowed CPU when OpenMP has pinned the first thread to one."""

import json
import os
import subprocess
import sys

import pytest

CPUS = sorted(os.sched_getaffinity(0))[:2] if hasattr(os, "sched_getaffinity") else []
pytestmark = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs and affinity masks")

SCRIPT = """
import json, os, sys
os.sched_setaffinity(0, json.loads(sys.argv[1]))
{first}
from fastmargin._kernels.runtime import threads
from fastmargin._training.selection.workers import Workers

def masks():
    return [sorted(os.sched_getaffinity(int(task))) for task in os.listdir("/proc/self/task")]

class Run:
    n_threads = 2
    def advance(self, *_):
        threads.team_for(2).hold(int)
        self.cpus = sorted(os.sched_getaffinity(0))

before, run = os.sched_getaffinity(0), Run()
held = threads.team_for(2).hold(masks)
with Workers(2, 10**6) as workers:
    workers.advance([(run, 1)])
assert len(before) == 1 and os.sched_getaffinity(0) == before
print(json.dumps([threads.thread_count(-1), held[0], run.cpus]))
"""
# Its own runtime, and then the system's, which may be ours as well.
OTHERS = "import sklearn.ensemble, lightgbm"


@pytest.mark.parametrize(
    ("binding", "first", "allowed"),
    [
        ({"OMP_PROC_BIND": "true"}, "", CPUS),
        ({"OMP_PLACES": "threads"}, OTHERS, CPUS),
        ({"GOMP_CPU_AFFINITY": " ".join(map(str, CPUS))}, "import lightgbm", CPUS),
        ({"OMP_PROC_BIND": "spread"}, OTHERS, CPUS[1:]),
    ],
)
def test_bound_threads(binding, first, allowed):
    environment = {k: v for k, v in os.environ.items() if not k.startswith("OMP_")} | binding
    command = [sys.executable, "-c", SCRIPT.format(first=first), json.dumps(allowed)]
    output = subprocess.check_output(command, env=environment)
    assert json.loads(output) == [len(allowed), allowed, allowed]
