"""What was asked of the accelerator, and how the environment variable spells it."""

from dataclasses import dataclass

VARIABLE = "FASTMARGIN_ACCEL"
_ON, _OFF = {"1", "on", "true", "yes"}, {"", "0", "off", "false", "no"}


@dataclass(frozen=True)
class Mode:
    strict: bool = False
    report: bool = False

    def __str__(self) -> str:
        return ",".join(name for name, is_set in vars(self).items() if is_set) or "1"


current: Mode | None = None  # None while the accelerator is off


def parsed(text: str) -> Mode | None:
    words = {word.strip() for word in text.lower().split(",")}
    if words <= _OFF:
        return None
    if not words <= _ON | {"strict", "report"}:
        raise ValueError(f"{VARIABLE} must be 0, 1, strict, report or strict,report; got {text!r}.")
    return Mode("strict" in words, "report" in words)
