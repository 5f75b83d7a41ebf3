"""Multiclass Pegasos ([MPRS] Algorithm 2), with minibatches and averaging.

The mean weighs later iterates more, by Shamir and Zhang's polynomial decay (2013) with η = 3.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from ..basics import checks
from ..basics.checks import Matrix
from ..basics.coding import Array, centre
from ..certificate import Candidate
from ..kernels import Kernel
from .request import Candidates, GaveUp, Request

BATCH_SIZE = 16  # a round figure: single rows would spend their time in Python


@dataclass
class Pegasos:
    """Subgradient steps on  mean(w·loss) + λ/2·‖W‖²,  with the model kept per class."""

    LOSSES: ClassVar = ("sc", "sh-relaxed", "ls")

    formulation: str
    cost: float  # C·Σw. Its inverse λ is twice the paper's λ.
    mean_weight: float
    last: Array
    mean: Array  # of the iterates, with the later ones counting more
    steps: int = 0
    #: The running mean of a batch's squared subgradient, and the number of steps that it covers.
    energy: float = 0.0
    measured: int = 0
    #: For a stream: the rows seen so far, and whether their weight stands in for that of all rows.
    rows: int = 0
    open_ended: bool = False

    def take_in(self, w: Array, C: float) -> None:
        """Count the weights of a stream's next rows."""
        seen = self.mean_weight * self.rows + w.sum()
        self.rows += int(np.count_nonzero(w))
        self.mean_weight = seen / self.rows if self.rows else self.mean_weight
        self.cost = C * seen if self.open_ended else self.cost

    def epoch(self, X: Matrix, own: Array, w: Array, batch_size: int, order: Array) -> Array:
        """One pass over the rows. Return each row's negated subgradient in the scores."""
        T = own.shape[1]
        scale, w = T / (T - 1), w[:, None] / self.mean_weight
        # Every loss is 1 at W = 0, and the optimum has λ‖W‖² ≤ 1 for the hinges. For the square
        # loss λ‖W‖² = 2·mean⟨c − f, f⟩ ≤ ½, so the same ball holds it.
        radius = np.sqrt(scale * self.cost)
        curvature = (w[:, 0] * Kernel("linear").diagonal(X)).max()
        pulls, margins = np.empty(own.shape), np.where(own, 1, -1 / (T - 1))
        for part in np.array_split(order, -(-len(order) // batch_size)):
            rows = X[part]
            S = rows @ self.last
            pulls[part] = pull = self._pull(S, own[part])
            self.steps += 1
            descent = rows.T @ centre(w[part] * pull) / len(part)
            # The paper's steps of 1/(λt) overshoot by far at first, so they are damped.
            if self.formulation == "ls":
                rate = 1 / (self.steps + self.cost * curvature)
            else:
                loss = np.vdot(w[part] * pull, margins[part] - S) / len(part)
                rate = 1 / max(self.steps, scale * self.cost * self._spread(descent) / max(loss, 1))
            self.last = self.last + rate * (scale * self.cost * descent - self.last)
            self.last *= radius / max(radius, np.linalg.norm(self.last))
            self.mean = self.mean + 4 / (self.steps + 3) * (self.last - self.mean)
        return pulls

    def _spread(self, descent: Array) -> float:
        """‖g‖²·√t. Damped by that, a step changes a hinge loss by 1/√t at most, whatever λ is."""
        self.measured += 1
        self.energy += 4 / (self.measured + 3) * (float((descent**2).sum()) - self.energy)
        return self.energy * self.steps**0.5

    def _pull(self, S: Array, own: Array) -> Array:
        m = 1 / (S.shape[1] - 1)
        if self.formulation == "sc":
            return -1.0 * (~own & (-m < S))
        if self.formulation == "sh-relaxed":
            return 1.0 * (own & (S < 1))
        return 2 * (own - S / (1 + m))


def run(request: Request) -> Candidates:
    """One iteration is one epoch. The dual point is each row's mean subgradient."""
    data, options = request.data, request.options
    batch_size = checks.count("batch_size", options.get("batch_size", BATCH_SIZE))
    rng = np.random.default_rng(options.get("seed", 0))
    zeros, w = np.zeros((data.gram.width, data.T)), data.weights
    assert request.structure.pegasos_loss is not None
    state = Pegasos(request.structure.pegasos_loss, request.C * w.sum(), w.mean(), zeros, zeros)
    epochs = request.max_iter or int(np.clip(50_000 * batch_size / data.n, 20, 5000))
    pulls, check = np.zeros(data.own.shape), 1
    for epoch in range(1, epochs + 1):
        latest = state.epoch(data.X, data.own, data.weights, batch_size, rng.permutation(data.n))
        pulls += 4 / (epoch + 3) * (latest - pulls)
        if epoch in (check, epochs) or request.seconds_left() <= 0:
            check += 1 + check // 4  # spaced out, so that the history stays short
            coef = state.mean if options.get("average", True) else state.last
            yield Candidate(request.C * data.weights[:, None] * pulls, coef, n_iter=epoch)
    raise GaveUp(f"ran its default budget of {epochs} epochs (max_iter sets another)")
