"""How often the panel's 95% intervals hold the truth, over many audits of `awsd`.

python benchmarks/panel_coverage.py security_incidents.csv [--audits 500] [--size 400]

The labels are the three commonest means of attack, predicted by cross-fitted TF-IDF. The audit
alone is the usual estimate from the audited rows of a country, with an exact hypergeometric
interval, or with a Wilson interval, which is narrower. With `uneven` errors, the audit is a
simple random sample, 40% of the flags are lost in two of the ten largest countries, and 15% of the other rows are flagged in two more.
"""

import argparse
import time
from collections import defaultdict

import numpy as np
from scipy.stats import hypergeom
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from confliflow.coding.panel.correction import Audited, Cells, correct
from confliflow.coding.panel.panel import MIN_DRAWS
from confliflow.coding.panel.sample import stratified_sample
from confliflow.tables import read_table

LABELS = ("Shooting", "Kidnapping", "Bodily assault")


def wilson(hits, trials, rows):
    trials = trials.clip(1e-9)
    z2 = 1.96**2 * (1 - trials / rows)
    half = np.sqrt(z2 * hits * (1 - hits / trials) + z2**2 / 4)
    return rows * np.array([hits + z2 / 2 - half, hits + z2 / 2 + half]) / (trials + z2)


def exact(hits, trials, rows):
    possible = np.arange(rows + 1)
    fits = (hypergeom.cdf(hits, rows, possible, trials) > 0.025) & (
        hypergeom.sf(hits - 1, rows, possible, trials) > 0.025
    )
    return np.ptp(possible[fits])


def run(place, month, truth, flags, strata, large, audits, size):
    dice = np.random.default_rng(0)
    keys, cell = np.unique(place * 1000 + month, return_inverse=True)
    rows = np.bincount(place)
    found = defaultdict(list)
    for audit in range(audits):
        picks, chances = stratified_sample(strata, size, dice)
        plain = dice.choice(len(place), size, replace=False)
        for true, flagged in zip(truth, flags, strict=True):
            counts = (np.bincount(cell), np.bincount(cell[flagged], minlength=len(keys)))
            sample = Audited(cell[picks], flagged[picks], true[picks], 1 / chances - 1)
            shape = (len(rows), month.max() + 1)
            fixed = correct(Cells(*np.divmod(keys, 1000), *counts), sample, shape, MIN_DRAWS, dice)
            levels = {"cells": cell, "places": place, "total": place * 0}
            for level, group in levels.items():
                real, (_, low, high) = np.bincount(group, true), getattr(fixed, level).T
                found[level].append((low <= real) & (real <= high))
            found["busy cells"].append(found["cells"][-1][counts[0] >= 10])
            found["width"].append(fixed.places[:, 2] - fixed.places[:, 1])
            real = np.bincount(place, true)
            found["error"].append(abs(fixed.places[:, 0] - real))
            found["raw error"].append(abs(np.bincount(place, flagged) - real))
            seen = [np.bincount(place[plain], each, len(rows)) for each in (true[plain], None)]
            found["wilson"].append(np.ptp(wilson(*seen, rows), axis=0))
            if audit < 5:
                found["exact"].append([exact(*(int(n[p]) for n in (*seen, rows))) for p in large])
    mean = {name: np.mean(values, axis=0) for name, values in found.items()}
    each = np.reshape(found["places"], (audits, len(truth), -1)).mean(axis=0)[:, large]
    return (
        f"  covered: all {len(rows)} countries {mean['places'].mean():.3f}, ten largest "
        f"{each.mean():.3f} (worst country and label {each.min():.3f}), cells "
        f"{mean['cells'].mean():.3f}, cells of 10 or more rows {mean['busy cells'].mean():.3f}, "
        f"grand total {mean['total'][0]:.3f}\n"
        f"  ten largest: width {mean['width'][large].mean():.1f}, audit alone "
        f"{mean['wilson'][large].mean():.1f} (Wilson) or {mean['exact'].mean():.1f} (exact); "
        f"error {mean['error'][large].mean():.1f}, raw count's {mean['raw error'][large].mean():.1f}\n"
        f"  all countries: width {mean['width'].mean():.1f}, audit alone {mean['wilson'].mean():.1f}"
        f"\n  ten largest, each: {mean['places'][large].round(2)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("incidents")
    parser.add_argument("--audits", type=int, default=500)
    parser.add_argument("--size", type=int, default=400)
    parser.add_argument("--only", nargs="*")
    args = parser.parse_args()
    table = read_table(args.incidents, ["Details"]).to_pylist()
    rows = [row for row in table if row["Country Code"] and row["Month"] and row["Details"]]
    means = np.array([row["Means of attack"] for row in rows])
    means[~np.isin(means, LABELS)] = "other"
    model = make_pipeline(TfidfVectorizer(min_df=2), LogisticRegression(C=5, max_iter=300))
    folds = KFold(5, shuffle=True, random_state=0)
    predicted = cross_val_predict(model, [row["Details"] for row in rows], means, cv=folds)
    print(f"{len(rows)} rows, accuracy {np.mean(predicted == means):.3f}")
    place = np.unique([row["Country Code"] for row in rows], return_inverse=True)[1]
    month = np.array([(int(row["Year"]) - 1997) * 12 + int(row["Month"]) for row in rows])
    large = np.argsort(-np.bincount(place))[:10]
    truth, flags = (np.array([each == label for label in LABELS]) for each in (means, predicted))
    luck = np.random.default_rng(1).random(flags.shape)
    uneven = flags & ~(np.isin(place, large[[1, 5]]) & (luck < 0.4))
    uneven |= np.isin(place, large[[2, 6]]) & (luck < 0.15)
    cases = {
        "drawn": (flags, np.unique(predicted, return_inverse=True)[1]),
        "uneven": (uneven, place * 0),
    }
    for name, (given, strata) in cases.items():
        if not args.only or name in args.only:
            start = time.process_time()
            result = run(place, month, truth, given, strata, large, args.audits, args.size)
            print(f"{name} ({time.process_time() - start:.0f} CPU seconds)\n{result}", flush=True)


if __name__ == "__main__":
    main()
