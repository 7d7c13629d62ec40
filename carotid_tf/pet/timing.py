"""Whether a PET's frame times can be right, and whether its frames hold the bolus."""

from typing import Any

import numpy as np

from carotid_tf.errors import CarotidError

OVERLAP_TOLERANCE_S = 1.0  # Converters round times to whole seconds.
LONGEST_STUDY_S = 24 * 3600
SHORTEST_STUDY_S = 100
LONGEST_STUDY_MIN = 300
# Real pauses come after some frames, or are the same second or two after each.
STRETCHED = 1.05
EMPTY_SHARE = 0.05  # Of the head's highest activity. What is left of an earlier injection is below it.
# A head that is filling from nothing holds far less in one frame than in the next.
FULL_SHARE = 0.75
LATEST_START_S = 60


def times_s(fields: dict[str, Any], key: str, frames: int) -> np.ndarray:
    if key not in fields:
        raise CarotidError(f"has no {key}, so the frame times are unknown")
    try:
        values_s = np.array(fields[key], float).ravel()
    except (TypeError, ValueError, OverflowError) as error:
        raise CarotidError(f"{key} is not a list of numbers") from error
    if len(values_s) != frames:
        raise CarotidError(f"{key} has {len(values_s)} values, but the image has {frames} frames")
    if not (np.abs(values_s) < LONGEST_STUDY_S).all():
        raise CarotidError(
            f"{key} must be in seconds, each a number below {LONGEST_STUDY_S}; is it in milliseconds?"
        )
    return values_s


def check_timing(start_s: np.ndarray, duration_s: np.ndarray) -> None:
    if duration_s.min() <= 0:
        raise CarotidError(f"FrameDuration must be positive, but frame {duration_s.argmin() + 1}'s is not")
    step_s = np.diff(start_s)
    overlapping = np.flatnonzero((step_s <= 0) | (duration_s[:-1] - step_s > OVERLAP_TOLERANCE_S))
    if len(overlapping):
        raise CarotidError(
            f"frame {overlapping[0] + 2} starts before frame {overlapping[0] + 1} ends: "
            "FrameTimesStart and FrameDuration do not match; both must be in seconds"
        )
    if np.percentile(stretch := step_s / duration_s[:-1], 20) > STRETCHED:
        raise CarotidError(
            f"FrameTimesStart is stretched {np.median(stretch):.3g} times against FrameDuration, "
            "which leaves a gap after nearly every frame; both must be in seconds"
        )
    length_s = start_s[-1] + duration_s[-1] - start_s[0]
    if length_s < (LONGEST_STUDY_MIN if duration_s.min() < 1 else SHORTEST_STUDY_S):
        raise CarotidError(
            f"its frames last {length_s:g} s in all, so their times seem to be in minutes, not seconds"
        )


def check_start(head_activity: np.ndarray, since_injection_s: np.ndarray) -> None:
    """Refuse a series that misses the bolus. `head_activity` is each frame's sum, and 0 in an empty one."""
    held = np.flatnonzero(head_activity)
    if len(held) < 2:
        raise CarotidError("holds no activity, or only in one frame")
    first, second = head_activity[held[:2]]
    is_late = since_injection_s[held[0]] > LATEST_START_S or first > FULL_SHARE * second
    if first > EMPTY_SHARE * head_activity.max() and is_late:
        raise CarotidError(
            "the series starts after the peak of the bolus: the tracer is already in the head in frame "
            f"{held[0] + 1}. An input function needs the frames from the injection on"
        )
