"""Model files: an uncompressed zip of `model.json` and NumPy arrays. Nothing is pickled."""

import json
import math
import os
import zipfile
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

import numpy as np
from scipy import sparse

from .. import solution as solutions
from ..basics.atomic import PathLike, atomically
from ..basics.coding import Array
from ..certificate import Step
from ..formulations import facts_of
from ..kernels import NAMES, Kernel
from ..solution import Inputs, Internal, Solution

FORMAT, VERSION = "simplexcvx-model", 1
# Version 1 is these names. Optional keys may join them; any other change needs a new version.
_FLOATS = ("C", "objective", "lower_bound", "gap", "estimated_gap", "violation", "seconds", "rho")
_PLAIN = ("formulation", "fit_intercept", "status", "solver", "form", "n_iter", "notes", "history")
_ARRAYS = ("scores", "coef", "intercept", "alpha", "slack", "support", "classes", "prototypes")
_SPARSE = {"basis_data": "data", "basis_indices": "indices", "basis_indptr": "indptr"}


def save(solution: Solution, path: PathLike) -> None:
    meta, arrays = _take_apart(solution)
    meta = json.loads(json.dumps(meta), parse_constant=str)  # JSON lacks infinity: it becomes text
    with atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("model.json", json.dumps(meta))
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, version=(2, 0), allow_pickle=False)


def load(path: PathLike) -> Solution:
    with open(path, "rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                members = archive.infolist()
                too_large = sum(each.file_size for each in members) > os.path.getsize(path)
                if too_large or any(each.compress_type for each in members):
                    raise ValueError("it is compressed, or claims more than its own size")
                meta = json.loads(archive.read("model.json"))
                if meta["format"] != FORMAT:
                    raise ValueError(f"its format is {meta['format']!r}")
                if meta["version"] <= VERSION:
                    return _assemble(meta, dict(_read_arrays(archive)))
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


def _take_apart(solution: Solution) -> tuple[dict[str, Any], dict[str, Any]]:
    kernel, inputs, basis = (
        solution.internal.kernel,
        solution.internal.inputs,
        solution.internal.basis,
    )
    if kernel.name == "callable":
        cure = "Train with kernel='precomputed', or pickle the solution."
        raise ValueError(f"A model file cannot hold a callable kernel. {cure}")
    meta = {"format": FORMAT, "version": VERSION, "parameters": solution.internal.arguments}
    meta["fingerprint"] = solution.internal.fingerprint
    meta |= {name: value for name, value in vars(solution).items() if name in _FLOATS + _PLAIN}
    meta["kernel"] = {name: getattr(kernel, name) for name in ("name", "gamma", "degree", "coef0")}
    meta["inputs"] = {
        "n_features": inputs.n_features,
        "names": inputs.names,
    } | solution.internal.attached
    arrays = {name: value for name, value in vars(solution).items() if name in _ARRAYS}
    arrays |= {
        "mean": inputs.mean,
        "scale": inputs.scale,
        "multipliers": solution.internal.multipliers,
    }
    if sparse.issparse(basis):
        arrays |= {name: getattr(basis, part) for name, part in _SPARSE.items()}
    else:
        arrays["basis"] = basis
    if solution.classes.dtype.kind in "OT":  # NumPy would pickle them
        meta["classes"] = [_plain_label(label) for label in arrays.pop("classes")]
    return meta, {name: array for name, array in arrays.items() if array is not None}


def _plain_label(label: Any) -> Any:
    label = label.item() if isinstance(label, np.generic) else label
    if type(label) not in (str, int, float, bool) or label in (math.inf, -math.inf):
        raise ValueError(f"A model file cannot hold the label {label!r}: use text or numbers.")
    return label


def _read_arrays(archive: zipfile.ZipFile) -> Iterator[tuple[str, Array]]:
    for name in set(archive.namelist()) - {"model.json"}:
        with archive.open(name) as file:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_2_0(file)
            if math.prod(shape) * max(dtype.itemsize, 1) > archive.getinfo(name).file_size:
                raise ValueError(f"{name} claims the shape {shape}, beyond the limit of its size")
            file.seek(0)
            yield name.removesuffix(".npy"), np.lib.format.read_array(file, allow_pickle=False)


def _assemble(meta: dict[str, Any], arrays: dict[str, Any]) -> Solution:
    kernel, details = Kernel(**meta["kernel"]), meta["inputs"]
    p, names = details.pop("n_features"), details.pop("names")
    inputs = Inputs(p, names and tuple(names), arrays.get("mean"), arrays.get("scale"))
    if "classes" in meta:
        arrays["classes"] = np.array(meta["classes"], dtype=object)
    if "basis_data" in arrays:
        csr = tuple(arrays[name] for name in _SPARSE)
        arrays["basis"] = sparse.csr_array(csr, shape=(len(arrays["support"]), p))
        arrays["basis"].check_format()
    _check(arrays, kernel.name, p)
    meta = {"violation": 0.0, "estimated_gap": meta["gap"]} | meta | {"notes": tuple(meta["notes"])}
    meta["history"] = tuple(Step(*step[:2], *map(float, step[2:])) for step in meta["history"])
    kind = getattr(solutions, facts_of(meta["formulation"]).solution)
    own = {field.name for field in fields(kind)}  # only Scatter has rho and prototypes
    internal = Internal(
        arguments=meta.get("parameters", {}),
        fingerprint=tuple(map(float, meta.get("fingerprint", ()))),
        multipliers=arrays.get("multipliers"),
        kernel=kernel,
        basis=arrays.get("basis"),
        inputs=inputs,
        attached=details,
    )
    return kind(
        **{name: float(meta[name]) for name in _FLOATS if name in own},
        **{name: meta[name] for name in _PLAIN},
        **{name: arrays[name] for name in _ARRAYS if name in own},
        internal=internal,
    )


def _check(arrays: dict[str, Any], kernel: str, p: int) -> None:
    T, n, support = len(arrays["classes"]), len(arrays["scores"]), arrays["support"]
    shapes = {"scores": (n, T), "coef": (T, p if kernel == "linear" else n), "intercept": (T,)}
    shapes |= {"mean": (p,), "scale": (p,)} if arrays.keys() & {"mean", "scale"} else {}
    for name, shape in shapes.items():
        if arrays[name].shape != shape or not np.isfinite(arrays[name]).all():
            raise ValueError(f"{name} is not a finite array of shape {shape}")
    if kernel not in NAMES or support.dtype.kind != "i" or ((support < 0) | (support >= n)).any():
        raise ValueError("its kernel or support is invalid")
    if kernel in ("rbf", "poly") and arrays["basis"].shape != (len(support), p):
        raise ValueError("its support rows do not match its coefficients")
