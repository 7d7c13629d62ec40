"""The wall workflow: the lumen and wall of both carotid bifurcations in a black-blood scan."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from carotid_tf.engine.model import ModelKind
from carotid_tf.engine.workflow import Findings, Panel, Workflow
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.volume import Scan
from carotid_tf.imaging.write import write_volume
from carotid_tf.measure.wall import Thickness
from carotid_tf.recipes.constants import WallConstants
from carotid_tf.wall.arteries import by_side, find_walls, mask_of
from carotid_tf.wall.findings import FLAGS, findings, thickness_map, write_thickness_mesh
from carotid_tf.wall.masks import MASKS
from carotid_tf.wall.predict import WallFacts, WallHandle
from carotid_tf.wall.reformations import straightened_carotids

MAP, MESH = "_thickness.nii.gz", "_thickness.ply"


def _find(scan: Scan, model: WallHandle, companions: Mapping[str, Path]) -> Findings:
    arteries = by_side(find_walls(scan, model))
    if not arteries:
        raise CarotidError("no carotid artery found: is it a black-blood scan of the neck?")
    thicknesses = {side: Thickness(artery) for side, artery in arteries.items()}
    details = findings(thicknesses, scan.grid)
    writers = {
        MAP: partial(write_volume, thickness_map(thicknesses, scan)),
        MESH: partial(write_thickness_mesh, thicknesses),
    }
    return Findings(mask_of(arteries.values(), scan), details.pop("Flags"), details, writers)


WORKFLOW = Workflow(
    masks=MASKS,
    flags=FLAGS,
    model=ModelKind("carotid_tf.wall.model:WallModel", WallConstants, WallFacts, served_as="wall"),
    find=_find,
    outputs=(MAP, MESH),
    panel=Panel(reformations=straightened_carotids),
)
