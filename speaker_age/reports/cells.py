"""The cells of a table. A number is text for people to read, and keeps its parts for a CSV file."""

from dataclasses import astuple, dataclass

from speaker_age.reports.metrics import Estimate

SMALLEST_P = 0.001  # a smaller p-value is shown as a bound


@dataclass(frozen=True)
class Number:
    main: str
    parts: dict[str, float | None]  # by what each adds to its column's title: nothing for the value, "low", ...
    aside: str = ""  # its interval or deviation, which may go on a line of its own

    def __str__(self) -> str:
        return f"{self.main} {self.aside}".rstrip()


Cell = str | int | Number


def number(value: float | None, digits: int = 2) -> Number:
    return Number("n/a" if value is None else f"{value:z.{digits}f}", {"": value})


def with_interval(estimate: Estimate, digits: int = 2, scale: float = 1) -> Number:
    value, low, high = astuple(estimate.scaled(scale))
    aside = "" if low is None else f"[{number(low, digits)}, {number(high, digits)}]"
    return Number(number(value, digits).main, {"": value, "low": low, "high": high}, aside)


def per_cent(share: Estimate) -> Number:
    return with_interval(share, 1, 100)


def with_deviation(mean: float, deviation: float | None) -> Number:
    return Number(f"{mean:z.1f}", {"": mean, "deviation": deviation}, "" if deviation is None else f"± {deviation:.1f}")


def out_of(count: int, total: int) -> Number:
    return Number(f"{count}/{total}", {"": count, "of": total})


def p_value(p: float | None) -> Number:
    return Number(f"< {SMALLEST_P}", {"": p}) if p is not None and p < SMALLEST_P else number(p, 3)
