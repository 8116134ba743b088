"""What has changed tonight, why, and from which day. That decides which steps run, and how far back they go."""

from collections.abc import Collection, Iterable
from datetime import date

from eigenmart.tasks.step import Step

# Each cause with the first day that it affects, which is `date.min` for all of history.
Causes = dict[str, date]

FIRST_BUILD, SETTINGS, CODE = "first build", "settings", "code"
# Most steps see only returns. One that counts shares declares that it reads this table, which changes with the closes.
CLOSES = "price_scales"


class Changes:
    def __init__(self) -> None:
        self._by_source: dict[str, Causes] = {}

    def add(self, source: str, cause: str, day: date | None) -> None:
        """`source` is a table, or one column of it. Without a day, nothing has changed."""
        if day is not None:
            self._by_source[source] = merged([self._by_source.get(source, {}), {cause: day}])

    def pass_on(self, source: str, causes: Causes, first_changed_day: date) -> None:
        """A step that ran for `causes` has changed `source`.

        Where a later cause explains the first changed row, an earlier one made no difference, and ends here.
        """
        explained_from = max((day for day in causes.values() if day <= first_changed_day), default=date.min)
        for cause, day in causes.items():
            if day >= explained_from:
                self.add(source, cause, max(day, first_changed_day))

    def seen_by(self, step: Step, apart_from: Collection[str] = ()) -> Causes:
        sources = [source for source in self._by_source if step.is_reader_of(source) and source not in apart_from]
        return merged(self._by_source[source] for source in sources)

    @property
    def causes(self) -> Causes:
        """A source restates its closes at every split, which is no cause of anything unless a step reads them."""
        return merged(causes for source, causes in self._by_source.items() if source != CLOSES)


def merged(several: Iterable[Causes]) -> Causes:
    earliest: Causes = {}
    for causes in several:
        earliest |= {cause: min(day, earliest.get(cause, day)) for cause, day in causes.items()}
    return earliest
