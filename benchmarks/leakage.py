"""How often the gate finds each leak on real tables: python -m benchmarks.leakage RDATASETS

RDATASETS is the csv folder of a clone of github.com/vincentarelbundock/Rdatasets, which credits each table.
"""

import argparse
import os
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}

import numpy as np
import pandas as pd

import audit
from tests.campaign import encoder_faults, table_faults
from tests.campaign.encoders import sales
from tests.support.helpers import causes

# For each table: its target and the kind of that, a category, and two numbers.
TABLES = {
    "ISLR/OJ": ("Purchase", "binary", "StoreID", "LoyalCH", "WeekofPurchase"),
    "ISLR/College": ("Private", "binary", "Top10perc", "Outstate", "PhD"),
    "modeldata/cat_adoption": ("event", "binary", "intake_condition", "latitude", "time"),
    "carData/Arrests": ("released", "binary", "checks", "age", "year"),
    "carData/Wells": ("switch", "binary", "education", "arsenic", "distance"),
    "ISLR/Default": ("default", "rare", "student", "balance", "income"),
    "modeldata/hotel_rates": ("avg_price_per_room", "numeric", "agent", "historical_adr", "lead_time"),
    "modeldata/deliveries": ("time_to_delivery", "numeric", "day", "distance", "hour"),
    "modeldata/check_times": ("check_time", "numeric", "authors", "r_size", "imports"),
    "ggplot2/txhousing": ("median", "numeric", "city", "inventory", "listings"),
    "MASS/Melanoma": ("status", "classes", "year", "thickness", "age"),
    "carData/BEPS": ("vote", "classes", "Europe", "age", "Blair"),
}
ROWS_FOR_CODE = 1_500


def real_table(folder, name):
    """Its labelled rows, in random order, with the target named as the twins expect it."""
    target, kind, *_ = TABLES[name]
    frame = pd.read_csv(folder / f"{name}.csv").drop(columns="rownames").dropna(subset=target)
    labels = frame.pop(target)
    if kind != "numeric":
        place = labels.map({label: at for at, label in enumerate(labels.value_counts().index)})
        labels = place.clip(upper=2).map({0: "none", 1: "some", 2: "all"}) if kind == "classes" else place
    frame = frame.assign(sold=labels.astype(float) if kind == "numeric" else labels)
    return frame.sample(frac=1, random_state=0, ignore_index=True)


def as_sales(frame, name, n_rows):
    """Real labels, categories and numbers, with made-up days, customers and hold-out."""
    town, price, size = TABLES[name][2:]
    frame = frame.dropna(subset=[town, price, size])[:n_rows].reset_index(drop=True)
    return sales(rows=len(frame)).assign(
        town=frame[town].astype(str).astype(object),
        price=(frame[price] - frame[price].mean()) / frame[price].std(),
        size=frame[size],
        sold=frame["sold"],
    )


def outcomes(folder, name, command):
    frame, tally = real_table(folder, name), Counter()
    for twins in (encoder_faults if command == "encoder" else table_faults).TWINS:
        if TABLES[name][1] not in twins.targets:
            continue
        if command == "encoder":
            rows = as_sales(frame, name, ROWS_FOR_CODE if twins.rows == 600 else twins.rows)
            leak, twin = (
                audit.check_encoder(code, rows, target="sold", **twins.options)
                for code in (twins.leak, twins.twin)
            )
        else:
            leak, twin = (
                audit.check_data(*make(frame, np.random.default_rng(0)), target="sold", **twins.options)
                for make in (twins.leak, twins.twin)
            )
        is_found = twins.cause in causes(leak) if twins.only_warns else leak.verdict == "fail"
        of_twin = twin.verdict if twin.verdict != "pass" else "warn" if causes(twin) else "pass"
        tally.update(["pairs", of_twin, *["found"] * is_found])
        if not is_found or of_twin != "pass":
            print(
                f"{name}, {twins.name}: the leak {leak.verdict} {causes(leak)}, "
                f"its twin {of_twin} {causes(twin)}",
                flush=True,
            )
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rdatasets", type=Path)
    parser.add_argument("--only", choices=("encoder", "data"))
    arguments, lines = parser.parse_args(), []
    with ProcessPoolExecutor() as pool:
        for command in [arguments.only] if arguments.only else ["encoder", "data"]:
            runs = [pool.submit(outcomes, arguments.rdatasets, name, command) for name in TABLES]
            tally = sum((run.result() for run in runs), Counter())
            counts = (f"{tally[key]:,}" for key in ("pairs", "found", "fail", "incomplete", "warn"))
            lines.append(f"| `audit {command}` | {' | '.join(counts)} |")
    print(
        f"| Command | Pairs | Leaks found | Twins that fail | Are incomplete | Warn |\n{'|---' * 6}|",
        *lines,
        sep="\n",
    )


if __name__ == "__main__":
    main()
