"""`save` and `load`, which take both kinds of stored result: solutions and studies."""

from .basics.atomic import PathLike
from .comparison.findings import Study, read_study
from .files import model
from .solution import Solution


def save(solution: Solution | Study, path: PathLike) -> None:
    """Write a solution with its certificate, or a study with all its tables.

    An earlier file is replaced only once the new one is complete.
    """
    if isinstance(solution, Study):
        solution.to_json(path)
    elif isinstance(solution, Solution):
        model.save(solution, path)
    else:
        raise ValueError(
            f"save takes a Solution or a study, not {type(solution).__name__}. "
            "An estimator has its Solution in solution_."
        )


def load(path: PathLike) -> Solution | Study:
    """Read a file that `save`, ``simplexcvx fit`` or ``simplexcvx study`` wrote.

    A solution's certificate is read from the file, and is not checked again.
    """
    with open(path, "rb") as file:
        # A study is a JSON object, perhaps behind a byte-order mark. A model is a zip archive.
        is_json = b"{" in file.read(4)
    return read_study(path) if is_json else model.load(path)
