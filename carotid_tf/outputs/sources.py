"""What a result was made from: where that lies, and a fingerprint of its content."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self
from urllib.parse import quote, unquote

from carotid_tf.files import FINGERPRINT_LENGTH, fingerprint
from carotid_tf.imaging.read import source_files
from carotid_tf.imaging.volume import Volume

IN_MEMORY = "memory:"  # Starts the link of an image that has no file. No file's link has a colon.


@dataclass(frozen=True)
class Source:
    link: str  # A URI reference from the result's folder, so that a study can move as a whole.
    fingerprint: str

    @classmethod
    def of(cls, image: Path | Volume, folder: Path) -> Self:
        """An image, as a result in `folder` records it."""
        if isinstance(image, Volume):
            content = hashlib.sha256(image.array.tobytes() + image.affine.tobytes()).hexdigest()[
                :FINGERPRINT_LENGTH
            ]
            return cls(IN_MEMORY + content, content)
        return cls(link_to(image, folder), image_fingerprint(image))

    @property
    def is_file(self) -> bool:
        return not self.link.startswith(IN_MEMORY)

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
