"""Draw the manual's figures of measurements, from the tables in results/benchmarks."""

import pandas as pd
from matplotlib.figure import Figure

from benchmarks.common import PROJECT_DIRECTORY, RESULTS_DIRECTORY

IMAGE_DIRECTORY = PROJECT_DIRECTORY / "docs/images"
NOMINAL_LEVEL = 5  # in percent


def read_table(name):
    return pd.read_csv(RESULTS_DIRECTORY / f"{name}.csv")


def draw_dot_plot(values_by_label, x_label, reference_value):
    """Draw a row of dots for each label, and a vertical line at `reference_value`. Return the axes."""
    figure = Figure(figsize=(9, 0.24 * len(values_by_label) + 1), layout="constrained")
    axes = figure.subplots()
    for row, values in enumerate(values_by_label.values()):
        axes.plot(values, [row] * len(values), "o", color="#0072B2", alpha=0.6)
    axes.axvline(reference_value, color="black", linewidth=0.8)
    axes.set(xlabel=x_label, yticks=range(len(values_by_label)), yticklabels=list(values_by_label))
    axes.set_ylim(len(values_by_label) - 0.5, -0.5)
    axes.grid(alpha=0.3)
    return axes


def draw_speedups():
    table = pd.concat([read_table("speed"), read_table("baselines")])
    labels = table["Selector"] + " / " + table["Peer"]
    ratios = {label: rows["Ratio (x)"] for label, rows in table.groupby(labels.to_numpy(), sort=False)}
    axes = draw_dot_plot(ratios, "times as fast as the peer; a dot for each input", reference_value=1)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.figure.savefig(IMAGE_DIRECTORY / "speed.png", dpi=110)


def draw_false_positive_rates():
    paired_tests = read_table("paired-test-level")
    names = ["Corrected t", "Nadeau-Bengio", "McNemar", "Pooled McNemar"]
    rates = {name: paired_tests[f"{name} (%)"] for name in names}
    rates["Test for signal, classes"] = read_table("signal-level")["Rejected (%)"].dropna()
    rates["Test for signal, regression"] = read_table("regression-level")["Rejected (%)"].dropna()
    axes = draw_dot_plot(rates, "false positives at a level of 5%; a dot for each setting", NOMINAL_LEVEL)
    axes.xaxis.set_major_formatter("{x:g}%")
    axes.figure.savefig(IMAGE_DIRECTORY / "false-positives.png", dpi=110)


if __name__ == "__main__":
    draw_speedups()
    draw_false_positive_rates()
