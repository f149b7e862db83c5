"""Lists folders, and pairs a truth folder's files with a prediction folder's by name."""

import os
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple, NoReturn, TypeAlias

from assay.core.errors import InputError, a_few

PathLike: TypeAlias = str | os.PathLike[str]

PICTURE_EXTENSIONS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".gif", ".webp", ".jp2", ".pgm")
IMAGE_EXTENSIONS = (*PICTURE_EXTENSIONS, ".npy")

_ROLE_SUFFIXES = re.compile(
    r"(?<=[^/])([_.-](gt|gtfine|gtcoarse|groundtruth|truth|ref|mask|masks|label|labels|labelids|labeltrainids"
    r"|leftimg8bit|seg|segmentation|pred|prediction|heatmap))+$",
    re.IGNORECASE,
)
# Cityscapes keeps these beside its label maps.
_COMPANIONS = re.compile(r"_gt(Fine|Coarse)_(color|instanceIds|instanceTrainIds)$")


class Pair(NamedTuple):
    """One unit's files. A side is None only where the caller allowed it to be missing."""

    name: str
    """The truth's path within its folder, less its extension and any suffix such as `_gt`."""
    truth: Path | None
    pred: Path | None


class _File(NamedTuple):
    stem: str
    path: Path


def list_files(folder: PathLike, extensions: Collection[str]) -> list[Path]:
    """The files with these lower-case endings, at any depth, sorted. Hidden files are passed over."""
    return [Path(folder, name) for name in relative_names(Path(folder), tuple(extensions))]


def pair_files(
    truth: PathLike,
    pred: PathLike,
    *,
    extensions: Collection[str] = IMAGE_EXTENSIONS,
    pred_extensions: Collection[str] | None = None,
    truth_pattern: str | None = None,
    pred_pattern: str | None = None,
    allow_missing_truth: bool = False,
    allow_missing_pred: bool = False,
) -> list[Pair]:
    """The files of two folders paired by name and sorted by it; or two single files as one pair.

    In a pattern such as `*_manual.png`, the star stands for the part that both names share, and files
    that do not fit are passed over.
    """
    truth, pred = Path(truth), Path(pred)
    if truth.is_file() and pred.is_file():
        return [Pair(_bare(without_extension(truth.name)), truth, pred)]
    truths = _files(truth, tuple(extensions), truth_pattern, may_be_empty=allow_missing_truth)
    preds = _files(pred, tuple(pred_extensions or extensions), pred_pattern, may_be_empty=allow_missing_pred)
    key = _best_key(truths, preds)
    truth_of, pred_of = _by_key(truths, key), _by_key(preds, key)
    if truths and preds and truth_of.keys().isdisjoint(pred_of):
        raise InputError(
            f"no name in {truth} ({_some(truths, 2)}) matches one in {pred} ({_some(preds, 2)}); "
            "rename the files, or give patterns such as '*_manual', where * is the shared part"
        )
    if not allow_missing_pred:
        _refuse_unpaired(truth_of, pred_of, truth, f"no prediction in {pred}")
    if not allow_missing_truth:
        _refuse_unpaired(pred_of, truth_of, pred, f"no truth in {truth}")
    stems = {shared: file.stem for shared, file in (pred_of | truth_of).items()}
    uses = Counter(map(_bare, stems.values()))
    pairs = [
        Pair(
            _bare(stem) if uses[_bare(stem)] == 1 else stem,
            truth_of[shared].path if shared in truth_of else None,
            pred_of[shared].path if shared in pred_of else None,
        )
        for shared, stem in stems.items()
    ]
    return sorted(pairs, key=lambda pair: pair.name)


def read_bytes(path: PathLike) -> bytes:
    try:
        # Making a Path and a buffer takes longer than reading a small file.
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()
    except OSError as error:
        _refuse_unreadable(error)


def without_extension(name: str) -> str:
    return re.sub(r"\.[^./]*(\.gz)?$", "", name, flags=re.IGNORECASE)


def _refuse_unreadable(error: OSError) -> NoReturn:
    raise InputError(f"cannot read {error.filename}: {error.strerror}; check the path") from None


def relative_names(folder: Path, extensions: tuple[str, ...]) -> list[str]:
    if folder.is_file():
        raise InputError(f"{folder} is a file where a folder is needed; give two folders, or two files")
    names: list[str] = []
    for parent, children, files in os.walk(folder, onerror=_refuse_unreadable, followlinks=True):
        here = Path(parent)
        children[:] = [
            child
            for child in children
            if not child.startswith((".", "__MACOSX", "@eaDir")) and not _leads_back(here / child)
        ]
        prefix = "".join(f"{part}/" for part in here.relative_to(folder).parts)
        names += [prefix + name for name in files if name[0] != "." and name.lower().endswith(extensions)]
    return sorted(names)


def _leads_back(folder: Path) -> bool:
    return folder.is_symlink() and any(map(folder.samefile, folder.parents))


def _files(folder: Path, extensions: tuple[str, ...], pattern: str | None, may_be_empty: bool) -> list[_File]:
    names = relative_names(folder, extensions)
    stem_of = _usual_stem if pattern is None else _pattern_stem(pattern)
    files = [_File(stem, folder / name) for name in names if (stem := stem_of(name))]
    if names and not files:
        wanted = "is a label map" if pattern is None else f"fits the pattern {pattern!r}"
        raise InputError(f"no file in {folder} {wanted}; it holds {a_few(names, 3)}")
    if not files and not may_be_empty:
        raise InputError(f"{folder} holds no file that ends in {', '.join(extensions)}; check the path")
    return files


def _usual_stem(name: str) -> str | None:
    stem = without_extension(name)
    return None if _COMPANIONS.search(stem) else stem


def _pattern_stem(pattern: str) -> Callable[[str], str | None]:
    if pattern.count("*") != 1:
        raise InputError(f"the pattern {pattern!r} needs exactly one *, for the part that both names share")
    before, after = map(re.escape, pattern.split("*"))
    shape = re.compile(f"(.*/)?{before}([^/]+){after}")

    def stem(name: str) -> str | None:
        match = shape.fullmatch(without_extension(name)) or shape.fullmatch(name)
        return (match[1] or "") + match[2] if match else None

    return stem


def _bare(stem: str) -> str:
    return _ROLE_SUFFIXES.sub("", stem)


def _best_key(truths: list[_File], preds: list[_File]) -> Callable[[str], str]:
    """The strictest way of comparing names among those that pair the most files."""
    if {file.stem for file in truths} == {file.stem for file in preds}:
        return str
    keys: list[Callable[[str], str]] = [str, lambda stem: _bare(stem).casefold()]
    truth_folders, pred_folders = (
        {file.stem.rpartition("/")[0] for file in side} for side in (truths, preds)
    )
    # Where both sides have the same layout, the folder is part of the name.
    if truth_folders.isdisjoint(pred_folders):
        keys += [lambda stem: stem.rpartition("/")[2], lambda stem: _bare(stem).casefold().rpartition("/")[2]]
    return max(keys, key=lambda key: len({key(f.stem) for f in truths} & {key(f.stem) for f in preds}))


def _by_key(files: list[_File], key: Callable[[str], str]) -> dict[str, _File]:
    found: dict[str, _File] = {}
    for file in files:
        first = found.setdefault(key(file.stem), file)
        if first is not file:
            raise InputError(
                f"{first.path} and {file.path} both stand for {key(file.stem)!r}; "
                "move one away, or choose with a pattern such as '*_labelIds.png'"
            )
    return found


def _refuse_unpaired(ours: dict[str, _File], theirs: dict[str, _File], folder: Path, lack: str) -> None:
    if alone := [file for shared, file in ours.items() if shared not in theirs]:
        raise InputError(
            f"{len(alone):,} of the {len(ours):,} files in {folder} {'has' if len(alone) == 1 else 'have'} "
            f"{lack}: {_some(alone, 5)}; add what is missing, or move these away"
        )


def _some(files: Iterable[_File], limit: int) -> str:
    return a_few((file.path.name for file in files), limit)
