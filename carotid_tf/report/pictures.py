"""A mask drawn over its scan. The patient's left is on the left."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from carotid_tf.files import atomic
from carotid_tf.imaging.volume import LabelMap, Scan
from carotid_tf.outputs.colours import LABEL_COLOURS
from carotid_tf.report.crop import crop_to_view

HEIGHT_PIXELS = 360
GAP_PIXELS = 6
# By the axis that is looked along: its name, and the sides at the picture's left and right edges.
PLANES = {2: ("axial", "LR"), 1: ("coronal", "LR"), 0: ("sagittal", "PA")}


def write_overlay(scan: Scan, mask: LabelMap, path: Path) -> None:
    """Write a PNG of three planes and a projection, cropped round the mask so that no face shows."""
    write_picture(draw_overlay(*crop_to_view(scan, mask)), path)


def write_picture(picture: Image.Image, path: Path) -> None:
    with atomic(path) as draft:
        picture.save(draft, quality=85, subsampling=0)


def draw_overlay(grey: Scan, mask: LabelMap) -> Image.Image:
    """Three planes and a projection of a pair that `crop_to_view` made."""
    return side_by_side([*draw_planes(grey.array, mask.array), draw_projection(grey.array, mask.array)])


def draw_planes(grey: np.ndarray, labels: np.ndarray) -> list[Image.Image]:
    """In each plane, the slice that holds most of the mask, with the labels outlined."""
    panels = []
    for axis, (name, edges) in PLANES.items():
        index = np.count_nonzero(labels, axis=tuple({0, 1, 2} - {axis})).argmax()
        panel = enlarge(grey.take(index, axis)).convert("RGB")
        for label, colour in LABEL_COLOURS.items():
            inside = np.asarray(enlarge((labels.take(index, axis) == label) * 255)) > 110
            panel.paste(colour, mask=Image.fromarray(ndimage.binary_dilation(inside, iterations=2) & ~inside))
        panels.append(caption(panel, name, edges))
    return panels


def enlarge(plane: np.ndarray, smooth: bool = True) -> Image.Image:
    """An array of grey levels or colours, indexed [across, up], as a picture of the usual height."""
    picture = Image.fromarray(np.rot90(plane).astype(np.uint8))
    width = max(round(HEIGHT_PIXELS * picture.width / picture.height), 1)
    method = Image.Resampling.BICUBIC if smooth else Image.Resampling.NEAREST
    return picture.resize((width, HEIGHT_PIXELS), method)


def side_by_side(panels: Sequence[Image.Image]) -> Image.Image:
    starts = np.cumsum([0, *(panel.width + GAP_PIXELS for panel in panels)]).tolist()
    strip = Image.new("RGB", (starts.pop() - GAP_PIXELS, HEIGHT_PIXELS), "white")
    for panel, start in zip(panels, starts, strict=True):
        strip.paste(panel, (start, 0))
    return strip


def draw_projection(grey: np.ndarray, labels: np.ndarray, title: str = "projection") -> Image.Image:
    """The whole mask seen from behind, brighter where it is thicker, over the mean of the scan."""
    panel = enlarge(grey.mean(axis=1) * 0.6).convert("RGB")
    for label, colour in reversed(LABEL_COLOURS.items()):
        thickness = np.count_nonzero(labels == label, axis=1)
        light = 0.45 + 0.55 * np.sqrt(thickness / max(thickness.max(), 1))
        cover = enlarge((thickness > 0) * 255).point(lambda level: 255 * (level > 110))
        panel.paste(enlarge(light[..., None] * colour), mask=cover)
    return caption(panel, title, "LR")


def caption(panel: Image.Image, name: str, edges: str) -> Image.Image:
    """Name a panel, and mark its left and right edges with the two letters of `edges`."""
    draw, font = ImageDraw.Draw(panel), ImageFont.load_default(20)
    middle = panel.height // 2
    places = [
        (name, (8, 6), "la"),
        (edges[0], (8, middle), "lm"),
        (edges[1], (panel.width - 8, middle), "rm"),
    ]
    for text, position, anchor in places:
        draw.text(position, text, "white", font, anchor, stroke_width=1, stroke_fill="black")
    return panel
