"""Carotid bifurcations as chains of balls, with a bulb, bends and plaque."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from carotid_tf.imaging.volume import Grid
from carotid_tf.vessel.polyline import arc_length_mm, evenly_spaced
from carotid_tf.vessel.tube import Tube

STEP_MM = 0.5
FAR_MM = 3.0  # Distances are not followed further than this from a surface.
UP = np.array([0.0, 0.0, 1.0])


@dataclass(frozen=True, eq=False)
class Bifurcation:
    """A healthy lumen. Each branch runs in the direction of flow, and they meet in one point."""

    common: Tube
    internal: Tube
    external: Tube

    @property
    def branches(self) -> tuple[Tube, Tube, Tube]:
        return self.common, self.internal, self.external

    @property
    def node_mm(self) -> np.ndarray:
        return self.common.points_mm[-1]


def random_courses(rng: Generator, side: int) -> list[np.ndarray]:
    """The common, internal and external centerline. `side` is 1 for the right and -1 for the left."""
    node_mm = np.array([side * rng.uniform(20, 26), rng.uniform(0, 7), rng.uniform(-14, -6)])
    bearing = rng.uniform(0.1, 1.3)  # The internal leaves backwards and outwards.
    apart = np.array([side * np.sin(bearing), -np.cos(bearing), 0])
    lean = UP + np.append(rng.normal([0.08 * side, 0], 0.08), 0)
    along_mm = np.arange(0, 90, STEP_MM)[:, None]

    def course(heading: np.ndarray, bends: float) -> np.ndarray:
        phase = 2 * np.pi * (along_mm / rng.uniform(24, 45) + rng.random(3))
        heading = heading + bends * np.sin(phase) * [1, 1, 0] * np.clip(along_mm / 12 - 0.7, 0, 1)
        steps_mm = STEP_MM * heading / np.linalg.norm(heading, axis=1, keepdims=True)
        return node_mm + np.cumsum(steps_mm, axis=0) - steps_mm[0]

    while True:
        splay = apart * (0.08 + np.exp(-along_mm / rng.uniform(8, 14)))
        internal = course(lean + splay * rng.uniform(0.5, 1.1), rng.uniform(0.1, 0.9))
        external = course(lean - splay * rng.uniform(0.4, 0.8), rng.uniform(0.1, 0.4))
        if np.linalg.norm(internal[30:, None] - external[30:], axis=2).min() > 8:
            return [course(-lean, rng.uniform(0, 0.2))[::-1], internal, external]


def with_calibres(rng: Generator, courses: list[np.ndarray]) -> Bifurcation:
    """Give the three centerlines the radii of an adult's lumen, which swells at the bulb."""
    common, internal, external = (evenly_spaced(course, STEP_MM) for course in courses)
    size = rng.uniform(0.88, 1.12)
    at_node_mm = size * rng.uniform(3.6, 4.1)

    def tube(line_mm: np.ndarray, from_node_mm: np.ndarray, far_mm: float, over_mm: float) -> Tube:
        swell = np.exp(-np.square(from_node_mm / over_mm))
        return Tube.about(line_mm, size * far_mm + (at_node_mm - size * far_mm) * swell)

    return Bifurcation(
        tube(common, arc_length_mm(common[::-1])[::-1], rng.uniform(3.0, 3.5), 7),
        tube(internal, arc_length_mm(internal), rng.uniform(2.15, 2.6), rng.uniform(11, 16)),
        tube(external, arc_length_mm(external), rng.uniform(1.6, 1.95), rng.uniform(4, 6)),
    )


def diseased(rng: Generator, healthy: Bifurcation) -> tuple[Bifurcation, Bifurcation]:
    """The inner and the outer surface. Plaque in the bulb narrows the one and widens the other."""
    thickness_mm = rng.uniform(0.95, 1.4)
    stenosis = rng.uniform(0.2, 0.7) if rng.random() < 0.5 else 0
    at_mm = rng.uniform(7, 14)
    radii_mm = healthy.internal.radius_mm
    here_mm = np.interp(at_mm, healthy.internal.centerline.along_mm, radii_mm)
    narrowing_mm = here_mm - (1 - stenosis) * radii_mm[-1] if stenosis else rng.uniform(0, 0.7)
    common_at_mm = healthy.common.centerline.length_mm - rng.uniform(3, 12)
    pairs = [
        _with_plaque(rng, healthy.common, thickness_mm, common_at_mm, max(rng.uniform(-0.6, 0.8), 0)),
        _with_plaque(rng, healthy.internal, 0.9 * thickness_mm, at_mm, narrowing_mm),
        _with_plaque(rng, healthy.external, 0.8 * thickness_mm, 0, 0),
    ]
    inner, outer = zip(*pairs, strict=True)
    return Bifurcation(*inner), Bifurcation(*outer)


def _with_plaque(
    rng: Generator, tube: Tube, thickness_mm: float, at_mm: float, narrowing_mm: float
) -> tuple[Tube, Tube]:
    along_mm = tube.centerline.along_mm
    plaque_mm = narrowing_mm * np.exp(-np.square((along_mm - at_mm) / rng.uniform(3.5, 6)))
    sideways = np.cross(np.gradient(tube.points_mm, axis=0), np.append(rng.normal(size=2), 0))
    shift_mm = plaque_mm[:, None] * sideways / np.linalg.norm(sideways, axis=1, keepdims=True)
    eccentricity, remodelling = rng.uniform(0.4, 0.95), rng.uniform(0, 0.3)
    outer_radius_mm = tube.radius_mm + thickness_mm + remodelling * plaque_mm
    return (
        Tube.about(tube.points_mm + eccentricity * shift_mm, tube.radius_mm - plaque_mm),
        Tube.about(tube.points_mm - remodelling * shift_mm, outer_radius_mm),
    )


def depth_mm(tubes: tuple[Tube, ...], grid: Grid) -> np.ndarray:
    """How far each voxel is inside the union of the tubes' balls: negative outside, down to -`FAR_MM`."""
    return np.maximum.reduce([tube.depth_mm(grid, FAR_MM) for tube in tubes])
