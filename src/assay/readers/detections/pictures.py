"""The names by which files, pictures and images are paired."""

from pathlib import Path

from assay.core.errors import InputError
from assay.readers.folders import PICTURE_EXTENSIONS, list_files
from assay.tasks.detection.records import Images


def files_by_image(folder: Path, extensions: tuple[str, ...]) -> dict[str, Path]:
    """A folder's files by their paths within it, less the extension."""
    files: dict[str, Path] = {}
    depth = len(folder.parts)
    for path in list_files(folder, extensions):
        name = "/".join(path.parts[depth:]).rpartition(".")[0]
        if files.setdefault(name, path) is not path:
            raise InputError(f"{files[name]} and {path} both stand for the image {name!r}; move one away")
    return files


def picture_stem(file: str) -> str:
    """A picture's name without its folders and its extension."""
    name = file.replace("\\", "/").rpartition("/")[2]
    return name.rpartition(".")[0] if name.lower().endswith(PICTURE_EXTENSIONS) else name


def picture_stems(images: Images) -> list[str]:
    return [picture_stem(file) for file in images.files or ()]
