"""Reads and writes results.json, which has the latest record of each row."""

import json
from pathlib import Path
from typing import Any

from benchmarks.measure import Result

Record = dict[str, Any]
"""A row's machine, version and results."""
Records = dict[str, Record]

PATH = Path(__file__).with_name("results.json")


def load() -> Records:
    return json.loads(PATH.read_text())


def save(records: Records) -> None:
    PATH.write_text(json.dumps(records) + "\n")


def cells_of(record: Record) -> list[Result]:
    return [Result(**fields) for fields in record["results"]]
