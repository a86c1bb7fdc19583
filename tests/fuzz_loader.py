"""Fuzz the readers of untrusted models: python tests/fuzz_loader.py --seconds 600

Each round damages a model file, of ours, LightGBM's or XGBoost's, and then uses whatever
still loads. A reader may only return or raise a ValueError. After a crash or a hang, the input is
in the folder that is printed at the start.
"""

import argparse
import collections
import contextlib
import copy
import faulthandler
import functools
import itertools
import json
import math
import random
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import scipy.sparse
from reference.mixed_data import plain_frame, rich_frame
from reference.model_files import pack, unpack, version_of

import fastmargin
from fastmargin._estimators.tree_estimator import model_of
from fastmargin._model.exchange.xgboost.encoding import to_ubjson
from fastmargin._model.exchange.xgboost.parsing import DTYPES, parse
from fastmargin.compat.xgboost import XGBRegressor

STORED = Path(__file__).parent / "saving"
MOST_CPU_SECONDS, MOST_WALL_SECONDS = 10, 300
NUMBERS = [0, 1, -1, 2, 63, 255, 65_536, 2**31 - 1, -(2**31), 2**32, 2**63 - 1, 10**30]
FLOATS = [0.5, -0.0, 1e308, -1e308, 5e-324, float("inf"), float("-inf"), float("nan")]
VALUES = [None, True, "", "<i4", "<i8", "<f8", "|b1", "|u1", "<U1", "|O", "<M8[ns]", [], {}, [[]]]
FRAME = rich_frame(40)[0]


def flip_bytes(content, rng):
    content = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 8])):
        start = rng.randrange(len(content) + 1)
        content[start : start + rng.choice([0, 1, 1, 1, 30])] = rng.randbytes(rng.choice([0, 1, 1]))
    return bytes(content)


def places(node):
    """Every container and key in a description, but few of those in a long list."""
    keys = list(node) if isinstance(node, dict) else range(min(len(node), 12))
    for key in keys:
        yield node, key
        if isinstance(node[key], list | dict):
            yield from places(node[key])


def change_description(description, rng):
    everywhere = list(places(description))
    (parent, key), (donor, donor_key) = rng.choice(everywhere), rng.choice(everywhere)
    action = rng.random()
    if action < 0.15:
        del parent[key]
    elif action < 0.45:
        parent[key] = copy.deepcopy(donor[donor_key])
    elif action < 0.6 and type(parent[key]) is int:
        parent[key] += rng.choice([-1, 1])
    else:
        parent[key] = rng.choice(NUMBERS + FLOATS + VALUES)


def change_data(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 2, 5])):
        whole = np.array(rng.choice([*NUMBERS[:-1], rng.randrange(40)]), np.int64)
        word = rng.choice([whole, whole.astype(np.int32), np.array(rng.choice(FLOATS))]).tobytes()
        start = rng.randrange(len(data) - 8)
        data[start : start + len(word)] = word
    return data


def damaged_file(content, rng):
    (description, data), version = unpack(content), version_of(content)
    action = rng.random()
    if action < 0.05:
        return flip_bytes(content, rng)
    if action < 0.15:
        return pack(flip_bytes(content[36 : -32 - len(data)], rng), data, version)
    if action < 0.55:
        change_description(description, rng)
        return pack(description, data, version)
    return pack(description, change_data(data, rng), version)


def damaged_text(content, rng):
    if rng.random() < 0.15:
        return flip_bytes(content, rng)
    lines = content.decode().split("\n")
    for _ in range(rng.choice([1, 1, 2])):
        place = rng.randrange(len(lines))
        key, sign, value = lines[place].partition("=")
        words = value.split(" ")
        words[rng.randrange(len(words))] = str(rng.choice([*NUMBERS, *FLOATS, *range(-9, 12)]))
        changed = key + sign + " ".join(words)
        lines[place] = rng.choice([changed] * 6 + ["", rng.choice(lines)])
    return "\n".join(lines).encode()


def damaged_json(content, rng):
    if rng.random() < 0.15:
        return flip_bytes(content, rng)
    document = json.loads(content)
    if rng.random() < 0.5:
        change_description(document, rng)
    else:  # parameters are numbers in text
        parent, key = rng.choice(list(places(document)))
        number = rng.choice([*NUMBERS, *FLOATS, *range(-2, 9)])
        parent[key] = str(number) if isinstance(parent[key], str) else number
    return json.dumps(document).encode()


def damaged_ubjson(content, rng):
    """Half the damage is to the values of typed arrays, so that it gets past the parser."""
    if rng.random() < 0.5:
        return rng.choice([flip_bytes, change_data])(content, rng)
    document = parse(content)
    arrays = [(parent, key) for parent, key in places(document) if type(parent[key]) is tuple]
    for parent, key in arrays:
        dtype = np.dtype(DTYPES[parent[key][0]])
        parent[key] = np.frombuffer(parent[key][1], dtype).astype(dtype.newbyteorder("="))
    for parent, key in places(document):
        if type(parent[key]) is float:
            parent[key] = 1
    parent, key = rng.choice(arrays)
    number = np.array([rng.choice([*NUMBERS[:-1], *FLOATS, *range(-2, 9)])])
    with np.errstate(all="ignore"):
        values, place = parent[key], rng.randrange(len(parent[key]) + 1)
        rest = values[place + rng.choice([0, 1, 1, 1, 1, 2]) :]
        parent[key] = np.concatenate([values[:place], number.astype(values.dtype), rest])
    return to_ubjson(document)


@functools.cache
def xgboost_files(suffix):
    """XGBoost's own, and ours with labels, classes and thresholds in their attribute."""
    X, signal = plain_frame()
    X["age"] += 1e9
    model = fastmargin.FastMarginClassifier(n_estimators=3).fit(X, np.where(signal > 0, "a", "b"))
    with warnings.catch_warnings(action="ignore"), tempfile.TemporaryDirectory() as folder:
        ours = bytes(model.to_xgboost(Path(folder, f"model.{suffix}")))
    booster = XGBRegressor(n_estimators=2, max_depth=3).fit(*plain_frame()).get_booster()
    theirs = [path.read_bytes() for path in sorted(STORED.glob(f"old_xgboost/*.{suffix}"))]
    return theirs + [ours, bytes(booster.save_raw(suffix))] * 2


def use(model, rng):
    """A damaged model that loads may refuse a call, but only as any model refuses bad input."""
    if (n_columns := model.n_features_in_) > 1000 or model_of(model).n_outputs > 1000:
        return 0
    cells = rng.choices([*NUMBERS[:8], *FLOATS, 3, 10, 40], k=20 * n_columns)
    matrix = np.reshape(cells, (20, n_columns))
    names = model_of(model).schema.names or ()
    frame = FRAME[[name for name in FRAME if name in names]]
    questions = ["predict", "predict_proba", "contributions", "apply"]
    questions = [name for name in questions if name != "predict_proba" or hasattr(model, name)]
    calls = [(name, X) for name in questions for X in (frame, matrix, matrix[:1])]
    calls += [("predict", scipy.sparse.csr_array(matrix)), ("tree_table",), ("importances",)]
    answers = 0
    for name, *arguments in [*calls, (rng.choice(["to_lightgbm", "to_onnx", "to_xgboost"]),)]:
        with contextlib.suppress(ValueError, TypeError):
            getattr(model, name)(*arguments)
            answers += 1
    return answers


def fuzz(seed, folder, n_inputs=None, seconds=math.inf, watchdog=False):
    """For each format, how many inputs were refused and loaded, and how many calls answered."""
    rng, counts = random.Random(seed), collections.defaultdict(collections.Counter)
    files = sorted(STORED.glob("format_*/*.fastmargin"))
    texts = sorted([*STORED.glob("format_*/*.txt"), *STORED.glob("old_lightgbm/*.txt")])
    path, end = folder / "input", time.monotonic() + seconds
    for _ in itertools.repeat(None) if n_inputs is None else range(n_inputs):
        if time.monotonic() > end:
            break
        if (draw := rng.random()) < 0.3:
            suffix, damage = rng.choice([("json", damaged_json), ("ubj", damaged_ubjson)])
            name, load = f"xgboost {suffix}", fastmargin.from_xgboost
            content = rng.choice(xgboost_files(suffix))
        elif draw < 0.5:
            name, load, damage = "lightgbm", fastmargin.from_lightgbm, damaged_text
            content = rng.choice(texts).read_bytes()
        else:
            original, load, damage = rng.choice(files), fastmargin.load, damaged_file
            name, content = original.parent.name, original.read_bytes()
        path.write_bytes(damage(content, rng))
        outcomes = counts[name]
        if watchdog:
            faulthandler.dump_traceback_later(MOST_WALL_SECONDS, exit=True)
        start = time.process_time()
        with warnings.catch_warnings(action="ignore"):
            try:
                model = load(path)
            except ValueError:
                outcomes["refused"] += 1
            else:
                outcomes.update(loaded=1, answered=use(model, rng))
        assert time.process_time() - start < MOST_CPU_SECONDS, f"{path} is slow"
    return dict(counts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options, scratch = parser.parse_args(), Path(tempfile.mkdtemp())
    print(f"The latest input is kept in {scratch}", flush=True)
    faulthandler.enable()
    print(fuzz(options.seed, scratch, seconds=options.seconds, watchdog=True))
