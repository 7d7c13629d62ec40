"""The result of segmenting one scan in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from nibabel import Nifti1Image
from nibabel.spatialimages import SpatialImage

from carotid_tf.errors import CarotidError
from carotid_tf.imaging.read import ImageSource
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.imaging.write import to_nibabel
from carotid_tf.outputs.names import mask_name
from carotid_tf.outputs.saved_mask import save_mask
from carotid_tf.outputs.sidecars import read_sidecar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

UNNAMED = "mask"
PLOT_WIDTH_INCHES = 11
FLAG_LINE_INCHES = 0.25


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation(LabelMap):
    """A mask on its scan's own grid, with what may be wrong with it. It is taken wherever a mask is."""

    scan: Scan | None = None  # As it was segmented: float32, with 0 for NaN and infinity.
    name: str | None = None  # That of the scan's file, if it has one.
    sidecar: Mapping[str, Any] = field(default_factory=dict)  # What `segment` writes beside a mask.
    explanations: Mapping[str, str] = field(default_factory=dict)  # A sentence for each flag.

    @property
    def flags(self) -> list[str]:
        """A code for each reason to doubt the mask."""
        return list(self.sidecar.get("Flags", []))

    def to_nibabel(self) -> Nifti1Image:
        """A copy as a NIfTI image, with the scan's qform and sform."""
        return to_nibabel(self)

    def save(self, path: str | PathLike[str], overwrite: bool = False) -> Path:
        """Write a .nii or .nii.gz, with the flags in a JSON sidecar, and return its path.

        Unless `overwrite` is set, it replaces only what `save` wrote and nobody has edited.
        """
        save_mask(self, self.sidecar, Path(path), overwrite)
        return Path(path)

    def plot(self) -> "Figure":
        """A pyplot figure of three planes and a projection, under the flags. It shows no face."""
        from matplotlib import pyplot

        from carotid_tf.report.crop import crop_to_view
        from carotid_tf.report.pictures import draw_overlay

        if self.scan is None:
            raise CarotidError("this Segmentation has no scan to be drawn over")
        picture = draw_overlay(*crop_to_view(self.scan, self))
        height = PLOT_WIDTH_INCHES * picture.height / picture.width + FLAG_LINE_INCHES * len(
            self.explanations
        )
        figure, axes = pyplot.subplots(figsize=(PLOT_WIDTH_INCHES, height), layout="constrained")
        axes.imshow(picture)
        axes.set_title("\n".join(self.explanations.values()), loc="left")
        axes.set_axis_off()
        return figure

    def crop(self, region: tuple[slice, ...]) -> Self:
        return replace(self, array=self.array[region], affine=self.grid.crop(region).affine, forms=None)

    def __repr__(self) -> str:
        return f"<Segmentation of {self.name or 'a scan'}: shape {self.array.shape}, flags {self.flags}>"


def file_of(image: ImageSource) -> Path | None:
    """The path that an image is, or that nibabel loaded it from."""
    name = image.get_filename() if isinstance(image, SpatialImage) else image
    return Path(name) if isinstance(name, str | PathLike) else None


def sidecar_of(mask: ImageSource) -> Mapping[str, Any]:
    """A `Segmentation`'s sidecar or a file's. Any other mask has an empty one."""
    if isinstance(mask, Segmentation):
        return mask.sidecar
    return read_sidecar(Path(mask)) if isinstance(mask, str | PathLike) else {}


def name_of(mask: ImageSource) -> str:
    """What a mask is called in a table: after its scan, if that is known."""
    if isinstance(mask, Segmentation):
        return mask.name or UNNAMED
    return mask_name(path) if (path := file_of(mask)) else UNNAMED
