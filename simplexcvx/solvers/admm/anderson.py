"""Anderson mixing for a fixed-point iteration V ← V + step(V).

Anderson (1965), in the form of Walker and Ni (2011). The memory and the ridge were set by trial.
"""

import numpy as np

from ...basics.coding import Array


class Anderson:
    """Extrapolates from the last steps, and takes a mixed point back if it made things worse."""

    def __init__(self, memory: int):
        self._step_changes = np.zeros((memory, 0))
        self._point_changes = np.zeros((memory, 0))
        self._products = np.zeros((memory, memory))
        self._seen = 0
        self._last: tuple[Array, Array] | None = None

    def resume(self, size: int) -> None:
        """Go on from a new point, which may have more entries at its end. The past steps stay."""
        more = ((0, 0), (0, size - self._step_changes.shape[1]))
        self._step_changes = np.pad(self._step_changes, more)
        self._point_changes = np.pad(self._point_changes, more)
        self._last = None

    def mix(self, V: Array, step: Array) -> Array:
        """The next iterate."""
        step, plain = step.ravel(), (V + step).ravel()
        last, self._last = self._last, (step, plain)
        if last is None:
            return plain.reshape(V.shape)
        if self._seen and step @ step > 4 * (last[0] @ last[0]):
            self._seen, self._last = 0, None
            return last[1].reshape(V.shape)
        slot = self._seen % len(self._products)
        self._seen += 1
        self._step_changes[slot], self._point_changes[slot] = step - last[0], plain - last[1]
        changes = self._step_changes[: self._seen]
        used = len(changes)
        self._products[slot, :used] = self._products[:used, slot] = changes @ changes[slot]
        products = self._products[:used, :used]
        # The second term stops wild extrapolation while the step barely changes.
        ridge = 1e-10 * np.trace(products) + 1e-8 * (step @ step) + 1e-300
        weights = np.linalg.solve(products + ridge * np.eye(used), changes @ step)
        return (plain - weights @ self._point_changes[:used]).reshape(V.shape)
