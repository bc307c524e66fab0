import csv


def read_rows(path):
    with open(path, encoding="latin-1", newline="") as file:
        yield from csv.DictReader(file, delimiter=";")
