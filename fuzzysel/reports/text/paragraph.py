"""The unit of a report's opening, independent of the output format."""

from collections.abc import Sequence
from typing import NamedTuple


class Paragraph(NamedTuple):
    """A result, and the list of short statements that support or qualify it.

    Attributes
    ----------
    headline : str
        It is emphasized if there are `details`.
    details : sequence of str, default=()
        Each is displayed as a list item.

    Examples
    --------
    >>> Paragraph("Keep 2 of 4 features.", ["The final model is naive Bayes."]).text
    'Keep 2 of 4 features. The final model is naive Bayes.'
    """

    headline: str
    details: Sequence[str] = ()

    @property
    def text(self) -> str:
        """The headline and the details as running text."""
        return " ".join([self.headline, *self.details])
