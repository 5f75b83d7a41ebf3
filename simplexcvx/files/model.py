"""Model files: an uncompressed zip of `model.json` and NumPy arrays. Nothing is pickled."""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from .. import solution as solutions
from ..certificate import Step
from ..coding import Array
from ..formulations import facts_of
from ..kernels import NAMES, Kernel
from ..solution import Inputs, ScatterSolution, Solution
from .layout import Layout
from .output import PathLike, atomically, finite

FORMAT, VERSION = "simplexcvx-model", 1
# Version 1 is these names. Optional keys may join them; any other change needs a new version.
_SCALARS = {
    "formulation": str,
    "C": float,
    "fit_intercept": bool,
    "status": str,
    "objective": float,
    "lower_bound": float,
    "gap": float,
    "solver": str,
    "n_iter": int,
    "seconds": float,
}
_ARRAYS = ("scores", "coef", "intercept", "alpha", "slack", "support")


def save(solution: Solution, path: PathLike) -> None:
    """Write a solution, with its certificate. An earlier file is replaced only on success."""
    if not isinstance(solution, Solution):
        raise ValueError(
            f"save takes a Solution, not {type(solution).__name__}. An estimator has one in "
            "solution_."
        )
    kernel, inputs, basis = solution._kernel, solution._inputs, solution._basis
    if kernel.name == "callable":
        raise ValueError(
            "A model file cannot hold a callable kernel. Train with kernel='precomputed', or "
            "pickle the solution."
        )
    meta = {name: getattr(solution, name) for name in (*_SCALARS, "form", "notes", "history")}
    meta |= {"violation": solution.violation, "parameters": solution._arguments}
    meta["estimated_gap"] = solution.estimated_gap
    meta["kernel"] = {name: getattr(kernel, name) for name in ("name", "gamma", "degree", "coef0")}
    meta["inputs"] = {"n_features": inputs.n_features, "names": inputs.names}
    meta["inputs"] |= Layout.of(solution).details
    arrays = {name: getattr(solution, name) for name in _ARRAYS}
    arrays |= {"mean": inputs.mean, "scale": inputs.scale, "multipliers": solution._multipliers}
    if solution.classes.dtype.kind in "OT":
        meta["classes"] = _plain_labels(solution.classes)
    else:
        arrays["classes"] = solution.classes
    if sparse.issparse(basis):
        arrays |= {f"basis_{part}": getattr(basis, part) for part in ("data", "indices", "indptr")}
    else:
        arrays["basis"] = basis
    if isinstance(solution, ScatterSolution):
        meta["rho"], arrays["prototypes"] = solution.rho, solution.prototypes

    meta = finite(meta, str)  # float() reads that text back
    with atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model.json", json.dumps({"format": FORMAT, "version": VERSION} | meta))
        for name, array in arrays.items():
            if array is not None:
                with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                    np.lib.format.write_array(member, array, version=(2, 0), allow_pickle=False)


def load(path: PathLike) -> Solution:
    """Read a file that `save` or ``simplexcvx fit`` wrote. Its certificate is read, not checked."""
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                size = Path(path).stat().st_size
                members = archive.infolist()
                if sum(m.file_size for m in members) > size or any(
                    m.compress_type for m in members
                ):
                    raise ValueError(
                        "it is compressed, or claims more than the limit of its own size"
                    )
                meta = json.loads(archive.read("model.json"))
                if meta["format"] != FORMAT:
                    raise ValueError(f"its format is {meta['format']!r}")
                if meta["version"] <= VERSION:
                    arrays = {
                        member.filename.removesuffix(".npy"): _read_array(archive, member)
                        for member in members
                        if member.filename != "model.json"
                    }
                    return _assemble(meta, arrays)
        except Exception as error:  # a foreign file can fail in any way
            reason = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ValueError(
                f"{path} is not a simplexcvx model file, or is truncated or damaged ({reason}). "
                "Copy it again, or fit the model anew."
            ) from error
    raise ValueError(
        f"{path} has format version {meta['version']}, which is newer than this release reads "
        f"({VERSION}). Upgrade simplexcvx."
    )


def _plain_labels(classes: Array) -> list[Any]:
    labels = [label.item() if isinstance(label, np.generic) else label for label in classes]
    if odd := [label for label in labels if type(label) not in (str, int, float, bool)]:
        raise ValueError(
            f"A model file cannot hold labels of type {type(odd[0]).__name__}: "
            "train on text or numbers."
        )
    return labels


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_2_0(file)
        if math.prod(shape) * max(dtype.itemsize, 1) > member.file_size:
            raise ValueError(
                f"{member.filename} claims the shape {shape}, beyond the limit of the "
                f"{member.file_size} bytes that it has"
            )
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _assemble(meta: dict[str, Any], arrays: dict[str, Array]) -> Solution:
    kernel, details = Kernel(**meta["kernel"]), dict(meta["inputs"])
    n_features, names = details.pop("n_features"), details.pop("names")
    inputs = Inputs(n_features, names and tuple(names), arrays.get("mean"), arrays.get("scale"))
    classes = np.array(meta["classes"], dtype=object) if "classes" in meta else arrays["classes"]
    T, n, p, support = len(classes), len(arrays["scores"]), inputs.n_features, arrays["support"]
    width = p if kernel.name == "linear" else n
    basis = arrays.get("basis")
    if "basis_data" in arrays:
        csr = tuple(arrays[f"basis_{part}"] for part in ("data", "indices", "indptr"))
        basis = sparse.csr_array(csr, shape=(len(support), p))
        basis.check_format()

    shapes = {"scores": (n, T), "coef": (T, width), "intercept": (T,)}
    if "mean" in arrays or "scale" in arrays:
        shapes |= {"mean": (p,), "scale": (p,)}
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not a finite array of shape {shape}")
    if (
        kernel.name not in NAMES
        or support.dtype.kind != "i"
        or ((support < 0) | (support >= n)).any()
    ):
        raise ValueError("its kernel or support is invalid")
    if kernel.name in ("rbf", "poly") and getattr(basis, "shape", None) != (len(support), p):
        raise ValueError("its support rows do not match its coefficients")

    parts: dict[str, Any] = {name: kind(meta[name]) for name, kind in _SCALARS.items()}
    parts |= {name: arrays[name] for name in _ARRAYS}
    parts |= {
        "classes": classes,
        "form": meta["form"],
        "notes": tuple(meta["notes"]),
        "history": tuple(Step(stage, i, *map(float, rest)) for stage, i, *rest in meta["history"]),
        "violation": float(meta.get("violation", 0.0)),
        "estimated_gap": float(meta.get("estimated_gap", meta["gap"])),
        "_arguments": dict(meta.get("parameters", {})),
        "_multipliers": arrays.get("multipliers"),
        "_kernel": kernel,
        "_basis": basis,
        "_inputs": inputs,
    }
    kind = getattr(solutions, facts_of(meta["formulation"]).solution)
    if kind is ScatterSolution:
        parts |= {"rho": float(meta["rho"]), "prototypes": arrays["prototypes"]}
    return Layout(inputs, **details).attach_to(kind(**parts))
