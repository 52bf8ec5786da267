#!/usr/bin/env python3
"""A learned cost model: a linear correction to the logarithm of the built-in estimate.

    model.py train SWEEP.json WEIGHTS.json    fits it to what `vplan sweep --json` measured
    model.py serve WEIGHTS.json               answers vplan, as --cost-model 'exec:...'
"""

import json
import sys
from collections import Counter
from math import exp, log, log2
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

Json = dict[str, Any]
Terms = dict[str, float]
TRAITS = ["reductions", "strided_accesses", "irregular_accesses", "masks", "exits_early", "checks"]


def terms(features: Json, candidate: Json, n: float) -> Terms:
    """Each property of the candidate, alone and times each property of the loop."""
    choice = candidate["choice"]
    own = {"scalar": 1.0}
    if choice:
        bits = choice["vf"] * max(features["widest_bits"], 8)
        own = {"bits": log2(bits / 256), "interleave": log2(choice["interleave"]) / 2, choice["tail"]: 1.0}
    own[candidate["bottleneck"]] = 1.0
    loop = {"any": 1.0, "n": log(n / 256) / 2} | {trait: 1.0 for trait in TRAITS if features[trait]}
    return {f"{a} * {b}": x * y for a, x in own.items() for b, y in loop.items()}


def predict(weights: Terms, row: Terms) -> float:
    return sum(weights.get(name, 0) * value for name, value in row.items())


def train(sweep: Json, rounds: int = 30, rate: float = 0.003, decay: float = 0.1) -> Terms:
    """Ridge regression by gradient descent. Only differences within one loop count, since they decide."""
    weights: Terms = {}
    for loop in sweep["loops"] * rounds:
        known = [candidate for candidate in loop["candidates"] if candidate["cycles"]]
        rows = [terms(loop["features"], candidate, loop["n"]) for candidate in known]
        errors = [log(each["measured"] / each["cycles"]) - predict(weights, row) for each, row in zip(known, rows)]
        mean, steps = fmean(errors), Counter[str]()
        for row, error in zip(rows, errors):
            steps.update({name: (error - mean) * value / len(rows) for name, value in row.items()})
        for name, step in steps.items():
            weights[name] = weights.get(name, 0) * (1 - rate * decay) + rate * step
    return weights


def serve(weights: Terms) -> None:
    for line in sys.stdin:
        loop = json.loads(line)
        n = geometric_mean(loop["trip_counts"])
        costs = [each["cycles"] * exp(predict(weights, terms(loop["features"], each, n))) for each in loop["candidates"]]
        print(json.dumps(costs), flush=True)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["train", sweep, weights]:
            Path(weights).write_text(json.dumps(train(json.loads(Path(sweep).read_text())), indent=1))
        case ["serve", weights]:
            serve(json.loads(Path(weights).read_text()))
        case _:
            sys.exit(__doc__)
