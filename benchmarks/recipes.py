"""Whole jobs at the settings of real work, on a peer, on our drop-in and under the accelerator.

    python benchmarks/recipes.py [RECIPE ...] [--data FOLDER] [--ways peer drop-in accel]

Each run is a process of its own, and its whole job is timed, prediction included. The accelerator
runs the peer's very script. FOLDER holds flights, california, diamonds and letter as parquet files
with a `target` column; without it, those recipes run on synthetic data.
"""

import argparse
import importlib
import json
import pickle
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import Any

from jobs import JOBS, SEARCHES

WAYS = ("peer", "drop-in", "accel")


def measure(name: str, way: str, data_file: str, options: dict[str, Any]) -> dict[str, float]:
    """The imports and the reading of the data are not timed."""
    import resource

    job = (JOBS | SEARCHES)[name]
    if way == "accel":
        importlib.import_module("fastmargin.accel").install(strict=True)
    library = importlib.import_module(("fastmargin.compat." if way == "drop-in" else "") + job.peer)
    for module in job.needs:
        importlib.import_module(module)
    with open(data_file, "rb") as file:
        data = pickle.load(file)
    start = time.perf_counter()
    loss = job.run(library, data, options | {"verbosity": -1 if job.peer == "lightgbm" else 0})
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "loss": loss, "mb": _peak_megabytes(resource)}


def _peak_megabytes(resource: Any) -> float:
    """Linux's own count of a child starts from its parent's peak."""
    if (status := Path("/proc/self/status")).exists():
        return int(status.read_text().partition("VmHWM:")[2].split()[0]) / 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20


def best_runs(name: str, args: argparse.Namespace) -> dict[str, dict[str, float]]:
    """Interleaved, and repeated for as long as a way has taken under ten seconds."""
    runs: dict[str, list] = {way: [] for way in args.ways if way != "drop-in" or name in JOBS}
    with tempfile.TemporaryDirectory() as folder:
        data_file = Path(folder, "data.pickle")
        data_file.write_bytes(pickle.dumps((JOBS | SEARCHES)[name].data(args.data, args.scale), 5))
        for way in list(runs) * args.repeats:
            if sum(run["seconds"] for run in runs[way]) < 10:
                options = {"n_jobs": args.threads} | ({} if way == "peer" else args.extra)
                request = json.dumps([name, way, str(data_file), options])
                output = subprocess.check_output([sys.executable, __file__, "--one", request])
                runs[way].append(json.loads(output.splitlines()[-1]))
    return {way: min(each, key=lambda run: run["seconds"]) for way, each in runs.items()}


def draw(leads: dict[str, float], path: Path) -> None:
    import matplotlib.pyplot as plt

    names = sorted(leads, key=leads.__getitem__)
    peers = {"lightgbm": "LightGBM", "xgboost": "XGBoost"}
    figure, ax = plt.subplots(figsize=(6.4, 0.9 + 0.26 * len(names)), layout="constrained")
    labels = [f"{name} ({peers[JOBS[name].peer]})" for name in names]
    ax.bar_label(ax.barh(labels, [leads[name] for name in names]), fmt="%.1f×", padding=3)
    ax.axvline(1, color="black", linewidth=1)
    ax.set(xlabel="times as fast as the peer, on the whole job")
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument(
        "recipes", nargs="*", default=list(JOBS), help=f"also {', '.join(SEARCHES)}"
    )
    parser.add_argument("--data", type=Path)
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--scale", type=float, default=1.0, help="of the synthetic sets' rows")
    parser.add_argument("--extra", type=json.loads, default={}, help="parameters for our side only")
    parser.add_argument("--chart", type=Path, help="of the drop-ins' leads")
    parser.add_argument("--one", type=json.loads, help=argparse.SUPPRESS)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    if args.one:
        return print(json.dumps(measure(*args.one)))
    leads: dict[str, list[float]] = {way: [] for way in args.ways}
    for name in args.recipes:
        runs, line = best_runs(name, args), f"{name:12}"
        first = next(iter(runs.values()))
        for way, run in runs.items():
            leads[way].append(lead := first["seconds"] / run["seconds"])
            line += f" | {way} {run['seconds']:6.2f} s {run['mb']:5.0f} MB"
            line += "" if run is first else f" {lead:5.2f}x loss {run['loss'] / first['loss']:.4f}"
        if {"drop-in", "accel"} <= runs.keys():
            line += f" | keeps {runs['drop-in']['seconds'] / runs['accel']['seconds']:.0%}"
        print(line, flush=True)
    if args.chart:
        draw(dict(zip(args.recipes, leads["drop-in"], strict=True)), args.chart)
    means = (f"{way} {statistics.geometric_mean(each):.2f}x" for way, each in leads.items() if each)
    return print("geometric means:", ", ".join(means))


if __name__ == "__main__":
    main()
