"""Add tiny models of the XGBoost that is installed to saving/old_xgboost, with its predictions."""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent / "saving" / "old_xgboost"
ROW = np.arange(60.0)
X = np.column_stack([np.where(ROW % 7 == 0, np.nan, np.sin(ROW)), ROW % 5, np.cos(3 * ROW)])
Y = np.nan_to_num(X[:, 0], nan=1) + 2 * np.isin(X[:, 1], [1, 4]) + X[:, 2] / 2
ROWS = X[:12]
# The file's name, the first version that has it, the targets and the parameters.
EXAMPLES = [
    ("categories.json", "1.6", Y > 1.5, {"objective": "binary:logistic", "base_score": 0.3}),
    (
        "categories.ubj",
        "1.6",
        Y + 2,
        {"objective": "count:poisson", "booster": "dart", "base_score": 3},
    ),
    (
        "classes.ubj",
        "1.6",
        np.digitize(Y, [0.5, 2]),
        {"objective": "multi:softprob", "num_class": 3},
    ),
    ("vectors.ubj", "2.0", np.c_[Y, -Y], {"multi_strategy": "multi_output_tree"}),
]

if __name__ == "__main__":
    import xgboost

    FOLDER.mkdir(exist_ok=True)
    index = FOLDER / "predictions.txt"
    predictions = json.loads(index.read_text("utf-8")) if index.exists() else {}
    for name, since, y, params in EXAMPLES:
        path = FOLDER / f"{xgboost.__version__}_{name}"
        if xgboost.__version__ < since or path.exists():
            continue
        types = {"feature_types": ["q", "c", "q"] if "categories" in name else None}
        common = {"max_depth": 2, "tree_method": "hist", "max_cat_to_onehot": 1, "rate_drop": 0.9}
        matrix = xgboost.DMatrix(X, y.astype(float), enable_categorical=True, **types)
        booster = xgboost.train(
            common | params | {"verbosity": 0}, matrix, 1 if "cl" in name else 2
        )
        booster.save_model(str(path))
        rows = xgboost.DMatrix(ROWS, enable_categorical=True, **types)
        predictions[path.name] = booster.predict(rows).astype(float).round(7).tolist()
    index.write_text(json.dumps(predictions, sort_keys=True) + "\n", "utf-8")
