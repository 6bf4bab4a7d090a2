"""Predictions as text: TSV, CSV and JSON Lines row by row, and JSON at the end."""

import csv
import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any, TextIO

from speaker_age.files.formulas import as_text
from speaker_age.model.prediction import Prediction


class TableWriter:
    """`left_out` names columns that the call has no use for, and each of the `thresholds` adds one."""

    def __init__(self, out: TextIO, form: str, left_out: Sequence[str], thresholds: Sequence[float]) -> None:
        self.out, self.form, self.left_out, self.thresholds = out, form, left_out, thresholds
        self.rows = self.refused = 0
        self._cells = csv.writer(out, delimiter="," if form == "csv" else "\t", lineterminator="\n")
        self._kept: list[dict[str, Any]] = []

    def write(self, prediction: Prediction) -> None:
        row = {name: _rounded(value, 2) for name, value in asdict(prediction).items() if name not in self.left_out}
        row |= {f"at_least_{age:g}": _rounded(prediction.at_least(age), 3) for age in self.thresholds}
        if self.form == "json":
            self._kept.append(row)
        elif self.form == "jsonl":
            print(json.dumps(row), file=self.out)
        else:
            self._cells.writerows([*([] if self.rows else [row]), map(_cell, row.values())])
        self.out.flush()
        self.rows, self.refused = self.rows + 1, self.refused + (prediction.refused is not None)

    def finish(self) -> None:
        if self.form == "json":
            print(json.dumps(self._kept, indent=1), file=self.out)


def _rounded(value: Any, digits: int) -> Any:
    if isinstance(value, dict):
        return {name: round(share, 4) for name, share in value.items()}
    return round(value, digits) if isinstance(value, float) else value


def _cell(value: Any) -> str:
    if isinstance(value, dict):
        value = " ".join(f"{name}:{share}" for name, share in value.items())
    if value == "-":  # standard input, and no formula
        return value
    return "" if value is None else str(value).lower() if isinstance(value, bool) else as_text(str(value))
