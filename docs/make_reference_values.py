"""Writes the tables of reference-values.md. Every value comes from a proof."""

from decimal import Context
from pathlib import Path

import numpy as np
from sklearn.datasets import load_iris, load_wine

from simplexcvx import formulations

PAGE = Path(__file__).parent / "reference-values.md"
MARK = "<!-- make_reference_values.py writes the rest of this page. -->\n"
NAMES = ["sc", "sh-full", "sh-reduced", "sh-relaxed", "sh-soft"]
NAMES += ["ww", "cs", "amo", "ats", "atm", "reinforced"]
SETS = {  # the loader, the power of two that divides each feature, and gamma
    "iris": (load_iris, [0, -1, 1, 0], 1 / 4),
    "wine": (load_wine, [0, 0, -2, 2, 4, -1, 0, -3, -1, 1, -2, 0, 8], 1 / 16),
}


def optimum(name, X, y, **options):
    proof = formulations.build(name, X, y, hull_cost=0.5, **options).prove(digits=25)
    lower, upper = map(Context(prec=20).plus, (proof.lower, proof.upper))
    assert lower == upper, "the optimum is too near a tie to be rounded"
    return lower


def lines():
    for title, (load, powers, gamma) in SETS.items():
        X, y = load(return_X_y=True)
        X = np.ldexp(X, -np.array(powers))
        yield f"\n## {title.title()}\n"
        yield f"There are {len(y)} rows. The powers are {', '.join(map(str, powers))}, and"
        yield f"$\\gamma = 1/{1 / gamma:g}$. The scaled features add up to {X.sum():.6f}.\n"
        yield "| formulation | linear | RBF |\n|---|---|---|"
        for name in NAMES:
            values = optimum(name, X, y, kernel="linear"), optimum(name, X, y, gamma=gamma)
            yield f"| `{name}` | {values[0]} | {values[1]} |"


def page():
    return PAGE.read_text("utf-8").partition(MARK)[0] + MARK + "\n".join(lines()) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
