"""Sorting DICOM files into series, and giving each series a path that reads it."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.dicom.files import DicomFile, dicom_files, zipped_files
from carotid_tf.imaging.formats import SERIES_PREFIX, files_under, is_dicomdir, is_zip, series_container

MOST_LISTED = 10
LONGEST_DESCRIPTION = 64  # As in the standard. It becomes part of a file's name.

Series = list[DicomFile]
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)


def find_series(container: Path) -> dict[Path, Series]:
    """Every series in and below a folder or in a zip, by a path that `series_at` takes.

    That path is the highest subfolder that holds no other series, or else the series' one file, or else
    a label such as `series-5_MPRAGE` in the folder that it shares.
    """
    files = zipped_files(container) if is_zip(container) else dicom_files(files_under(container))
    return _locate(container, _sort_into_series(files))


def series_at(path: Path) -> Series:
    """The only series of a folder, disc or zip, the series that a file belongs to, or the one labelled."""
    if container := series_container(path):
        found = find_series(container)
        if path not in found:
            raise CarotidError(f"names no DICOM series of {container}{_listing(found)}")
        return _undamaged(found[path])
    if path.is_dir() or is_zip(path) or is_dicomdir(path):
        found = find_series(path.parent if is_dicomdir(path) else path)
        if len(found) > 1:
            raise CarotidError(f"holds {len(found)} DICOM series; choose one by its path{_listing(found)}")
        series = list(found.values())
    else:
        series = [one for one in _series_beside(path) if any(file.path == path for file in one)]
    if not series:
        raise CarotidError("holds no DICOM image")
    return _undamaged(series[0])


def _series_beside(path: Path) -> list[Series]:
    visible = (file for file in path.parent.iterdir() if not file.name.startswith(".") and not file.is_dir())
    return _sort_into_series(dicom_files(sorted({path, *visible})))


def _undamaged(series: Series) -> Series:
    if faults := [file.fault for file in series if file.fault]:
        more = f"; {len(faults) - 1} more files beside it cannot be used either" if faults[1:] else ""
        raise CarotidError(faults[0] + more)
    return series


def _listing(found: dict[Path, Series]) -> str:
    lines = [
        f"\nseries {files[0].series_number} {files[0].description!r}, {len(files)} files: {path}"
        for path, files in found.items()
    ]
    more = f"\nand {len(lines) - MOST_LISTED} more" if lines[MOST_LISTED:] else ""
    return "".join(lines[:MOST_LISTED]) + more


def _sort_into_series(files: list[DicomFile]) -> list[Series]:
    """A damaged file joins each series of slices in its folder, since any of them may have lost one in it."""
    damaged = _group((file for file in files if file.fault), lambda file: file.path.parent)
    series, shared = [], set()
    for one in _by_identity([file for file in files if not file.fault]):
        folders = {file.path.parent for file in one if len(file.frames) == 1} & damaged.keys()
        series.append(one + [file for folder in sorted(folders) for file in damaged[folder]])
        shared |= folders
    return series + [alone for folder, alone in damaged.items() if folder not in shared]


def _by_identity(files: list[DicomFile]) -> list[Series]:
    """Group by series UID, or by number and name where an anonymiser gave each slice a UID of its own."""
    by_uid = _group(files, lambda file: file.series_uid)
    scattered = {uid for uid, same in by_uid.items() if not uid or _is_one_slice(same)}

    def identity(file: DicomFile) -> tuple[str, ...]:
        if file.series_uid in scattered:
            return "", file.series_number, file.description
        return file.series_uid, file.series_number

    return [part for same in _group(files, identity).values() for part in _split_copies(same)]


def _is_one_slice(files: list[DicomFile]) -> bool:
    """Whether these are one slice, or copies of it."""
    positions = {str(frame.position_mm) for file in files for frame in file.frames}
    return len(positions) == 1 and len(files[0].frames) == 1


def _place_in_series(file: DicomFile) -> str:
    return file.instance_number or str(file.frames[0].position_mm)


def _split_copies(series: Series, depth: int = 0) -> Iterator[Series]:
    """Split by folder while slices repeat: one series may be spread over folders, but has each slice once."""
    repeats = len(set(map(_place_in_series, series))) < len(series)
    if not repeats or len({file.path.parent for file in series}) == 1:
        yield series
        return
    for part in _group(series, lambda file: file.path.parent.parts[: depth + 1]).values():
        yield from _split_copies(part, depth + 1)


def _locate(folder: Path, series: list[Series]) -> dict[Path, Series]:
    """Hand each series to its subfolder, unless that holds only a part of some series."""
    depth = len(folder.parts)
    branches = [{file.path.parent.parts[depth : depth + 1] for file in one} for one in series]
    mixed = {branch for spread in branches if len(spread) > 1 for branch in spread}
    homes: dict[tuple[str, ...], list[Series]] = defaultdict(list)
    for one, spread in zip(series, branches, strict=True):
        homes[() if spread & mixed else spread.pop()].append(one)
    found = _label(folder, homes.pop((), []))
    for (name,), below in homes.items():
        found |= {folder / name: below[0]} if len(below) == 1 else _locate(folder / name, below)
    return found


def _label(folder: Path, series: list[Series]) -> dict[Path, Series]:
    found = {}
    for label, alike in _group(series, _number_and_description).items():
        for one in alike:
            first = one[0]
            if first.path == folder or (first.path.parent == folder and (len(one) == 1 or first.fault)):
                found[first.path] = one
            else:
                telling_apart = f"_{_plain(str(first.path.relative_to(folder)))}" if alike[1:] else ""
                found[folder / (label + telling_apart)] = one
    return found


def _number_and_description(series: Series) -> str:
    words = _plain(series[0].series_number), _plain(series[0].description[:LONGEST_DESCRIPTION])
    return SERIES_PREFIX + "_".join(filter(None, words))


def _plain(text: str) -> str:
    return "-".join(re.findall(r"[^\W_]+", text))


def _group(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)
