"""What to try when a solve disappoints. Only cures that apply to this problem are named."""

from typing import NamedTuple

from ..data.data import Data


class Advice(NamedTuple):
    data: Data
    cost: str = "C"  # what the formulation calls the weight of its loss
    provable: bool = False  # whether `prove` takes the problem
    for_unpredicted: str = "give them more weight"  # the cure for classes that are never predicted
    use: str = "use"  # the words before "another kernel" in a cure

    def __call__(self, *cures: str) -> str:
        """One sentence, led by standardising if that is still to do. "{C}" stands for `cost`."""
        first = [] if self.data.is_standardised else ["standardise the features"]
        *most, last = (cure.replace("{C}", self.cost) for cure in (*first, *cures))
        sentence = f"{', '.join(most)}, or {last}." if most else f"{last}."
        return sentence[0].upper() + sentence[1:]
