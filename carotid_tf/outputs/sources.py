"""What a result was made from: where that lies, and a fingerprint of its content."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from carotid_tf.files import fingerprint
from carotid_tf.imaging.read import source_files


@dataclass(frozen=True)
class Source:
    link: str  # A URI reference from the result's folder, so that a study can move as a whole.
    fingerprint: str

    @classmethod
    def of(cls, image: Path, folder: Path) -> Self:
        """An image, as a result in `folder` records it."""
        return cls(link_to(image, folder), image_fingerprint(image))

    def continues(self, earlier: "Source") -> bool:
        """Whether this is the earlier source, changed in place or else moved, and not just a namesake."""
        return self.link == earlier.link or self.fingerprint == earlier.fingerprint


def image_fingerprint(image: Path) -> str:
    """A digest of all the files of an image, such as a DICOM series that was named by one of them."""
    return fingerprint(*sorted(source_files(image)))


def place_of(path: Path) -> Path:
    """The path with its folders resolved. Not the file: git-annex links it anew whenever it changes."""
    return Path(os.path.normpath(Path(os.path.realpath(path.parent), path.name)))


def link_to(path: Path, folder: Path) -> str:
    place, start = place_of(path), Path(os.path.realpath(folder))
    reference = Path(os.path.relpath(place, start)) if place.anchor == start.anchor else place
    return quote(reference.as_posix(), errors="surrogateescape")


def follow(link: str, folder: Path) -> Path:
    return Path(os.path.normpath(Path(os.path.realpath(folder), unquote(link, errors="surrogateescape"))))
