"""The two tables of the exercise, from rows with a label `y` and a `probability`."""

import numpy as np
import pandas as pd


def bin_table(rows, count):
    """Bins of equal width, closed on the right. The first includes 0."""
    edges = np.linspace(0, 1, count + 1)
    bins = pd.cut(rows["probability"], edges, labels=range(1, count + 1), include_lowest=True).rename("bin")
    groups = rows.groupby(bins, observed=True)
    return groups.agg(n=("y", "size"), predicted=("probability", "mean"), observed=("y", "mean"))


def threshold_table(rows, thresholds):
    table = []
    for threshold in thresholds:
        flagged = rows.loc[rows["probability"] > threshold, "y"]
        table.append((threshold, len(flagged), flagged.sum(), len(flagged) - flagged.sum()))
    return pd.DataFrame(table, columns=["threshold", "flagged", "caught", "false_alarms"])
