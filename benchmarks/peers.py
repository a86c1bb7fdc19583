"""Fit and predict beside the peers, as a Markdown table and optionally a chart.

python benchmarks/peers.py [SHAPE or FILE.parquet ...] [--threads 2] [--chart speed.png]
"""

import argparse
import statistics
import warnings
from pathlib import Path

from contenders import LIBRARIES, SAME_TREES, Result, best_of
from workloads import SHAPES, load

Table = dict[str, dict[str, Result]]


def print_row(name: str, results: dict[str, Result], libraries: list[str]) -> None:
    ours = results["fastmargin"]
    peers = [results[library] for library in SAME_TREES if library in results]
    cells = [
        f"{r.fit:.3g} / {1000 * r.predict:.3g} / {r.loss / ours.loss:.3f}" if r else "refused"
        for r in map(results.get, libraries)
    ]
    if peers:
        cells.append(f"{min(r.fit for r in peers) / ours.fit:.1f}×")
        cells.append(f"{min(r.predict for r in peers) / ours.predict:.0f}×")
        cells.append(f"{ours.loss / statistics.median(r.loss for r in peers):.3f}")
    print("|", " | ".join([name, *cells]), "|", flush=True)


def draw(table: Table, libraries: list[str], path: Path) -> None:
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(10, 1.6 + 0.3 * len(table)), sharey=True)
    for ax, stage in zip(axes, ("fit", "predict"), strict=True):
        for library, marker in zip(libraries[1:], "osD^vP", strict=False):
            rows = {name: row for name, row in table.items() if library in row}
            ratios = [
                getattr(row[library], stage) / getattr(row["fastmargin"], stage)
                for row in rows.values()
            ]
            places = [list(table).index(name) for name in rows]
            ax.plot(ratios, places, marker, label=library, alpha=0.8)
        ax.axvline(1, color="black")
        ax.set(xscale="log", xlabel=f"time to {stage}, as a multiple of fastmargin's")
        ax.set_xticks(ticks := [1, 2, 5, 10, 20, 50], [f"{tick}×" for tick in ticks])
        ax.grid(alpha=0.3)
    axes[0].set_yticks(range(len(table)), list(table))
    axes[0].invert_yaxis()
    figure.legend(*axes[0].get_legend_handles_labels(), loc="upper center", ncols=6, frameon=False)
    figure.tight_layout(rect=(0, 0, 1, 0.93))
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", default=list(SHAPES))
    parser.add_argument("--peers", nargs="+", default=LIBRARIES[1:], choices=LIBRARIES[1:])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--chart", type=Path)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    libraries = ["fastmargin", *args.peers]
    header = ["workload", *libraries, "fit", "predict", "loss"]
    print("Each cell: seconds to fit / milliseconds to predict / test loss over ours.")
    print("The last three: the fastest same-tree peer over us, and our loss over their median.\n")
    print("|", " | ".join(header), "|\n" + "|---" * len(header) + "|")
    table: Table = {}
    for workload in args.workloads:
        name = Path(workload).stem
        table[name] = best_of(libraries, load(workload), args.threads, args.repeats)
        print_row(name, table[name], libraries)
    if args.chart:
        draw(table, libraries, args.chart)


if __name__ == "__main__":
    main()
