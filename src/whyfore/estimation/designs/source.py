"""What an estimate keeps when its design has already worked out the arms and the weights."""

from dataclasses import dataclass
from typing import NoReturn

import pandas as pd

from whyfore.core.errors import WhyforeError
from whyfore.estimation.diagnostics.source import Source


@dataclass(frozen=True, eq=False)
class Fixed(Source):
    table: pd.DataFrame | None = None

    @classmethod
    def like(
        cls, source: Source, arms: pd.DataFrame | None, weighting: pd.DataFrame | None
    ) -> "Fixed":
        return cls(
            source.data,
            source.question,
            source.graph,
            source.level,
            {},
            weighting,
            None,
            table=arms,
        )

    def arms(self) -> pd.DataFrame | None:
        return self.table

    def mediation(self) -> None:
        return None

    def require(self, method: str) -> NoReturn:
        if method == "refute":
            raise WhyforeError(
                "Refutation is for an outcome measured once; to try a negative control here, "
                "estimate again with it as the outcome."
            )
        raise WhyforeError(
            "Conditional effects are for one treatment and an outcome that is measured once; to "
            "compare subgroups here, estimate on the rows of each."
        )
