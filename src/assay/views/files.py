"""Output files: written whole or not at all, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from assay.core.errors import InputError

PathLike = str | os.PathLike[str]


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Raises what `write_whole` would, so that a long job can fail before it starts."""
    with _plain_errors(path):
        _check(Path(path), inputs)


def _check(path: Path, inputs: Iterable[PathLike]) -> None:
    if _is_stream(path):
        return
    target = Path(os.path.realpath(path))
    if target.is_dir():
        raise InputError(f"{path} is a folder; name a file to write")
    if not target.parent.is_dir():
        raise InputError(f"cannot write {path}: there is no folder {target.parent}; make it first")
    if not os.access(target.parent, os.W_OK) or (target.exists() and not os.access(target, os.W_OK)):
        raise InputError(f"cannot write {path}: permission denied; choose another place")
    if not target.exists():
        return
    folders = [*target.parents, *path.absolute().parent.resolve().joinpath(path.name).parents]
    for source in filter(Path.exists, map(Path, inputs)):
        if source.samefile(target):
            raise InputError(f"{path} is an input, and writing would destroy it; choose another name")
        if any(source.samefile(folder) for folder in folders):
            raise InputError(f"{path} already exists in the input folder {source}; write somewhere else")


def write_whole(path: PathLike, data: str | bytes, inputs: Iterable[PathLike] = ()) -> None:
    """Text is written as UTF-8. A file that is replaced keeps its permissions."""
    check_output(path, inputs)
    content = data.encode("utf-8", "backslashreplace") if isinstance(data, str) else data
    with _plain_errors(path):
        if _is_stream(Path(path)):
            with Path(path).open("ab") as stream:
                stream.write(content)
        else:
            _replace(Path(path).resolve(), content)


@contextmanager
def _plain_errors(path: PathLike) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None


def _is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, must be written to and never replaced."""
    return path.is_fifo() or path.is_char_device() or str(path) in ("/dev/stdout", "/dev/stderr")


def _replace(target: Path, content: bytes) -> None:
    draft = target.with_name(f".assay-{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
