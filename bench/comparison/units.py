"""Numbers as people read them."""

from .probe import KIB, MIB


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def duration(nanoseconds: float) -> str:
    for unit, scale in (("s", 1e9), ("ms", 1e6), ("µs", 1e3)):
        if nanoseconds >= 0.9995 * scale:
            return f"{three_digits(nanoseconds / scale)} {unit}"
    return f"{three_digits(nanoseconds)} ns"


def size(count: float) -> str:
    unit, scale = ("MiB", MIB) if count >= MIB else ("KiB", KIB) if count >= KIB else ("B", 1)
    return f"{count / scale:.0f} {unit}" if count % scale == 0 else f"{three_digits(count / scale)} {unit}"


def quantity(value: float, unit: str) -> str:
    if unit == "count":
        return f"{value:,.0f}" if value == round(value) else three_digits(value)
    return duration(value) if unit == "ns" else size(value * KIB)


def factor(ratio: float | None) -> str:
    return "" if ratio is None else f"{three_digits(ratio)}x"
