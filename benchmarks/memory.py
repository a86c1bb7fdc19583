"""Peak memory of a fit above its input, each library in a process of its own. Linux only.

python benchmarks/memory.py [SHAPE ...] [--scale 10] [--libraries fastmargin]
"""

import argparse
import ctypes
import multiprocessing
import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from contenders import LIBRARIES, build
from workloads import synthetic


def megabytes(field: str) -> float:
    status = Path("/proc/self/status").read_text()
    return int(re.findall(rf"{field}:\s+(\d+)", status)[0]) / 1024


def measure(library: str, shape: str, scale: float, rounds: int) -> str:
    warnings.simplefilter("ignore")
    data = synthetic(shape, scale)
    model = build(library, data, 2, rounds)
    ctypes.CDLL(None).malloc_trim(0)  # or the fit would reuse what making the data freed
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, start = megabytes("VmRSS"), time.perf_counter()
    try:
        model.fit(data.X_train, data.y_train)
    except (ValueError, TypeError):
        return "refused"
    return f"{megabytes('VmHWM') - before:.0f} MB, {time.perf_counter() - start:.1f} s"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=["tall", "sparse"])
    parser.add_argument("--libraries", nargs="+", default=LIBRARIES, choices=LIBRARIES)
    parser.add_argument("--scale", type=float, default=1)
    parser.add_argument("--rounds", type=int, default=10)
    args = parser.parse_args()
    for shape in args.shapes:
        for library in args.libraries:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
                figures = fresh.submit(measure, library, shape, args.scale, args.rounds).result()
            print(f"{shape:8} {library:19} {figures}", flush=True)


if __name__ == "__main__":
    main()
