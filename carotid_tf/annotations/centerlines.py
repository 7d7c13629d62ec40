"""Branching centerlines, from the wall paper's JSON or from Slicer's curves."""

from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import AliasChoices, BaseModel, Field

from carotid_tf.annotations.curves import Point, is_slicer, read_curves, read_json, spline
from carotid_tf.errors import CarotidError
from carotid_tf.imaging.stored import LPS_TO_RAS
from carotid_tf.imaging.volume import Grid
from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced, runs
from carotid_tf.vessel.tree import SHORTEST_MM, STEP_MM, VesselTree, is_long

LONGEST_MM = 5000


class _Node(BaseModel):
    id: int | str
    pos: Point


class _Edge(BaseModel):
    source: int | str
    target: int | str
    skeletons: list[Point] = []


class _Frame(BaseModel):
    coordinateSystem: Literal["RAS", "LPS"] = "RAS"


class _Graph(BaseModel):
    graph: _Frame = _Frame()
    nodes: list[_Node]
    edges: list[_Edge] = Field(validation_alias=AliasChoices("edges", "links"))


def read_centerline(path: Path, grid: Grid | None = None) -> VesselTree:
    """The centerline in a file or a folder of Slicer curves, clipped to `grid` if that is given."""
    if is_slicer(path):
        curves_mm = [spline(curve.points_mm) for curve in read_curves(path, "Curve") if len(curve.points_mm)]
    else:
        curves_mm = _graph_curves(path)
    if sum(arc_length_mm(curve)[-1] for curve in curves_mm) > LONGEST_MM:
        raise CarotidError(f"{path}: is longer than the limit of {LONGEST_MM:,} mm; check its unit")
    if grid is not None:
        curves_mm = [part for curve in curves_mm for part in _parts_inside(curve, grid)]
    centerline = VesselTree.from_curves([curve for curve in curves_mm if is_long(curve)])
    if not centerline.roots:
        where = " inside the scan; are its coordinates the scan's, in RAS mm?" if grid else ""
        raise CarotidError(f"{path}: holds no centerline of {SHORTEST_MM:g} mm or more{where}")
    return centerline


def _graph_curves(path: Path) -> list[np.ndarray]:
    graph = read_json(path, _Graph, "a centerline graph")
    nodes = {node.id: node.pos for node in graph.nodes}
    if unknown := {end for edge in graph.edges for end in (edge.source, edge.target)} - nodes.keys():
        raise CarotidError(f"{path}: an edge names node {unknown.pop()}, which is not listed")
    to_ras = LPS_TO_RAS[:3, :3] if graph.graph.coordinateSystem == "LPS" else np.eye(3)
    return [(edge.skeletons or [nodes[edge.source], nodes[edge.target]]) @ to_ras for edge in graph.edges]


def _parts_inside(curve_mm: np.ndarray, grid: Grid) -> list[np.ndarray]:
    dense_mm = evenly_spaced(curve_mm, STEP_MM)
    return [dense_mm[run] for run in runs(grid.contains(dense_mm))]
