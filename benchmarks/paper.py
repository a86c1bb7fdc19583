"""Reproduce Tables 2 to 4 and Figures 1 and 2 of "Variable margin losses for classifier design".

    python benchmarks/paper.py [FOLDER] [--figures DIR]

FOLDER holds CSV files whose label is the column "target"; docs/paper.md says how to prepare the
paper's ten. Without it, this runs on wdbc, which scikit-learn ships. Errors are misclassified rows
per test fold. On all ten sets, the exit status says whether the paper's Table 3 is matched.
"""

import argparse
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import rankdata
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold

from fastmargin import HistogramBoostClassifier
from fastmargin.plotting import plot_links, plot_losses

LOSSES = ["logistic", "boosting"]
A_VALUES = np.concatenate([np.arange(1, 10) / 10, np.arange(1, 11)])
PAPER_SETS = "sonar wpbc wdbc wisconsin cleveland tictactoe echocardiogram haberman pima bupa"
PAPER = {
    "Table 2: the best a": {
        "logistic": [0.4, 0.5, 0.6, 0.3, 0.1, 2, 0.5, 0.1, 0.2, 0.2],
        "boosting": [0.9, 6, 2, 2, 0.4, 3, 0.2, 4, 0.2, 0.9],
    },
    "Table 3: a by cross-validation": {
        "logistic, a by CV": [11.2, 11.4, 8, 5.6, 12.4, 11.8, 7, 18.8, 38.2, 27],
        "logistic, a = 1": [11.6, 12.4, 10, 6.6, 13.4, 48.6, 6.8, 21.2, 39.6, 28.4],
        "boosting, a by CV": [12.6, 11.6, 21, 18.6, 17.6, 7.2, 6, 21.8, 37.6, 28.6],
        "boosting, a = 1": [13.2, 12.4, 21, 18.6, 18.6, 50.8, 7.2, 21.2, 39.4, 28.2],
        "AdaBoost": [11.4, 11.4, 9.4, 6.4, 14, 28, 6.6, 21.8, 41.2, 28.2],
    },
    "Table 4: one a for all sets": {
        "logistic, a = 0.2": [13.2, 15, 8.4, 5, 11.2, 56.2, 6.8, 24, 39.8, 25.8],
        "boosting, a = 0.2": [12.6, 14.8, 17.2, 18.6, 12, 56.8, 6.8, 23.2, 38.4, 26.4],
        "logistic, a = 1": [12.4, 15.4, 8.6, 5.6, 11.4, 46, 7.2, 25, 40.4, 26.4],
        "AdaBoost": [11.4, 15.2, 9.2, 6, 11.4, 21.6, 7.4, 23.2, 42.8, 26.6],
    },
}
MODELS = {
    "AdaBoost": {"loss": "exponential"},
    **{f"{loss}, a by CV": {"loss": loss, "margin_width": "cv"} for loss in LOSSES},
    **{f"{loss}, a = 1": {"loss": loss, "margin_width": 1} for loss in LOSSES},
    **{f"{loss}, a = 0.2": {"loss": loss, "margin_width": 5} for loss in LOSSES},
}


def load_sets(folder):
    if folder is None:
        X, benign = load_breast_cancer(return_X_y=True)
        return {"wdbc": (X, 1 - benign)}
    frames = {path.stem: pd.read_csv(path) for path in sorted(folder.glob("*.csv"))}
    if not frames or any("target" not in frame for frame in frames.values()):
        sys.exit(f'{folder} must hold CSV files, each with a column named "target".')
    names = dict.fromkeys([name for name in PAPER_SETS.split() if name in frames] + list(frames))
    return {
        name: (frames[name].drop(columns="target").to_numpy(), frames[name]["target"].to_numpy())
        for name in names
    }


def run_shuffle(X, y, shuffle):
    """Each model's errors per test fold, and for each loss those of every a."""
    folds = list(StratifiedKFold(5, shuffle=True, random_state=shuffle).split(X, y))
    errors = {}
    for name, settings in MODELS.items():
        model = HistogramBoostClassifier(**settings, n_jobs=1, random_state=shuffle)
        errors[name] = np.mean(
            [np.sum(model.fit(X[fit], y[fit]).predict(X[test]) != y[test]) for fit, test in folds]
        )
    for loss in LOSSES:
        model = HistogramBoostClassifier(loss=loss, margin_width="cv", cv=folds, n_jobs=1)
        errors[loss] = model.fit(X, y).cv_results_["mean_test_error_rate"] * len(y) / len(folds)
    return errors


def run(sets, n_shuffles):
    """For each row of the tables, an array over the sets: the mean of the shuffles."""
    runs = Parallel(n_jobs=-1)(
        delayed(run_shuffle)(X, y, shuffle)
        for X, y in sets.values()
        for shuffle in range(n_shuffles)
    )
    stacked = {key: np.array([each[key] for each in runs]) for key in runs[0]}
    return {
        key: values.reshape(len(sets), n_shuffles, *values.shape[1:]).mean(axis=1)
        for key, values in stacked.items()
    }


def print_tables(names, errors):
    ours = errors | {loss: A_VALUES[errors[loss].argmin(axis=1)] for loss in LOSSES}
    for title, rows in PAPER.items():
        print(f"\n### {title}\n\n| | {' | '.join(names)} | sum |\n{'|---' * (len(names) + 2)}|")
        for row, figures in rows.items():
            by_set = dict(zip(PAPER_SETS.split(), figures, strict=True))
            paper = [by_set.get(name, np.nan) for name in names]
            for source, values in {"ours": ours[row], "paper": paper}.items():
                cells = [*values, np.nan if row in LOSSES else np.sum(values)]
                text = " | ".join("" if np.isnan(x) else f"{x:.1f}" for x in cells)
                print(f"| {row}: {source} | {text} |")


def draw_ranks(errors, path):
    figure, ax = plt.subplots(figsize=(6, 3.4), layout="constrained")
    for loss in LOSSES:
        ax.plot(A_VALUES, rankdata(errors[loss].round(9), axis=1).mean(axis=0), "o-", label=loss)
    ax.set(xscale="log", xlabel="a = 1 / margin width", ylabel="mean rank (1 is the fewest errors)")
    ax.set_xticks([0.1, 0.2, 0.5, 1, 2, 5, 10], ["0.1", "0.2", "0.5", "1", "2", "5", "10"])
    ax.grid(alpha=0.3)
    ax.legend()
    figure.savefig(path, dpi=90)


def draw_losses(path):
    figure, axes = plt.subplots(2, 2, figsize=(9, 6), layout="constrained")
    widths = [1 / 0.4, 1, 1 / 10]
    for loss, (left, right) in zip(LOSSES, axes, strict=True):
        plot_links(loss, margin_widths=widths, ax=left)
        plot_losses(loss, margin_widths=widths, limits=(-5, 5), ax=right)
    figure.savefig(path, dpi=80)


def matches_paper(errors):
    """Whether choosing a beats both the paper's summed errors and our own at a = 1."""
    paper = PAPER["Table 3: a by cross-validation"]
    return all(
        errors[f"{loss}, a by CV"].sum() <= sum(paper[f"{loss}, a by CV"])
        and errors[f"{loss}, a by CV"].sum() < errors[f"{loss}, a = 1"].sum()
        for loss in LOSSES
    )


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--figures", type=Path, default=Path("build/paper"))
    parser.add_argument("--shuffles", type=int, default=5)
    args = parser.parse_args()
    sets = load_sets(args.folder)
    errors = run(sets, args.shuffles)
    print_tables(list(sets), errors)
    args.figures.mkdir(parents=True, exist_ok=True)
    draw_ranks(errors, args.figures / "paper_figure_1.png")
    draw_losses(args.figures / "paper_figure_2.png")
    print(f"\nFigures 1 and 2 are in {args.figures}.")
    return int(list(sets) == PAPER_SETS.split() and not matches_paper(errors))


if __name__ == "__main__":
    sys.exit(main())
