"""The survey's three models, which the code and the manifest call heads."""

from dataclasses import dataclass

# The lowest and highest answer that a respondent can give.
AGES, MOODS = (6, 99), (0, 60)


@dataclass(frozen=True)
class Head:
    """A model of the survey. Its name is also the name of its target in `Sessions`."""

    name: str
    objective: str
    trees: int
    grids: tuple[str, ...]
    totals: tuple[str, ...]

    @property
    def is_binary(self) -> bool:
        return self.objective == "binary"


GENDER = Head(
    "gender", "binary", 800, ("girly_grid", "masc_grid"), ("girly_total", "masc_total", "signed_total")
)
AGE = Head("age", "regression", 1000, ("age_grid",), ("age_total",))
MOOD = Head("mood", "regression", 1000, ("mood_grid",), ("mood_total",))
HEADS = (GENDER, AGE, MOOD)
