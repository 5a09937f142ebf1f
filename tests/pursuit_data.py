"""The published data on which pursuit has reference values."""

import pandas as pd

import workbench as wb


def olive_oil():
    return wb.scale(wb.examples.load("olive_oil"))


def _classes(path, label, *others):
    table = pd.read_csv(path)
    return wb.dataset(table.drop(columns=[label, *others]), group=table[label].astype(str).values)


def salmon(folder):
    return wb.scale(_classes(folder / "reference/salmon_nmr.csv", "class"))


def soybean(folder):
    return _classes(folder / "reference/soybean_small.csv", "class")


def cow_diet(folder):
    return _classes(folder / "reference/cow_diet.csv", "Diet", "Sample")
