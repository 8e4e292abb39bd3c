"""Whether one way to run a function gave NumPy's answer."""

from typing import Literal, NamedTuple

from mlirlab.views import style

_LOOKS = {
    "agrees": ("agrees with NumPy", style.GOOD),
    "not compared": ("not compared", style.WARN),
    "does not apply": ("does not apply", style.WARN),
    "differs": ("WRONG ANSWER", style.BAD),
    "fails": ("FAILS", style.BAD),
}


class Verdict(NamedTuple):
    kind: Literal["agrees", "not compared", "does not apply", "differs", "fails"]
    reason: str = ""

    @property
    def is_bad(self) -> bool:
        return self.kind in ("differs", "fails")

    @property
    def words(self) -> str:
        return _LOOKS[self.kind][0]

    @property
    def tone(self) -> style.Tone:
        return _LOOKS[self.kind][1]

    def __str__(self) -> str:
        return f"{self.words}: {self.reason}" if self.reason else self.words
