"""Dividing a cohort into folds."""

from collections import Counter
from collections.abc import Sequence

from carotid_tf.annotations.cohort import Case
from carotid_tf.errors import CarotidError


def require_enough_subjects(cases: Sequence[Case], folds: int) -> None:
    if (subjects := len({case.subject for case in cases})) < folds:
        raise CarotidError(
            f"{folds} folds need as many subjects, but the cohort has {subjects}: "
            "add subjects, or lower the count with --set folds=N (2 at least)"
        )


def split_into_folds(cases: Sequence[Case], folds: int, seed: int) -> list[list[str]]:
    """The names of each fold's validation cases: whole subjects, stratified by dataset."""
    from sklearn.model_selection import StratifiedKFold  # A second to import.

    dataset_of = {case.subject: case.dataset for case in sorted(cases, key=lambda case: case.name)}
    subjects = sorted(dataset_of)
    strata = _pool_small([dataset_of[subject] for subject in subjects], folds)
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed).split(subjects, strata)
    held_out = [{subjects[index] for index in indices} for _, indices in splits]
    return [sorted(case.name for case in cases if case.subject in fold) for fold in held_out]


def chosen_folds(cases: Sequence[Case], folds: int) -> list[list[str]]:
    """The folds that the column `left_out_in` names, if any. A case with an empty cell is never held out."""
    chosen = sorted({case.left_out_in for case in cases} - {""})
    if chosen and len(chosen) != folds:
        raise CarotidError(
            f"left_out_in names {len(chosen)} folds ({', '.join(chosen[:10])}), but the recipe has {folds}: "
            "change the column, or the count with --set folds=N (2 at least)"
        )
    fold_of = {case.subject: case.left_out_in for case in cases}
    if torn := [case.subject for case in cases if case.left_out_in != fold_of[case.subject]]:
        raise CarotidError(f"the scans of {torn[0]} differ in left_out_in, but a subject lies in one fold")
    return [sorted(case.name for case in cases if case.left_out_in == fold) for fold in chosen]


def _pool_small(datasets: list[str], folds: int) -> list[str]:
    """Join the smallest datasets until every stratum has a subject for each fold."""
    by_size = sorted(Counter(datasets).items(), key=lambda item: (item[1], item[0]))
    pooled: dict[str, int] = {}
    for name, size in by_size:
        if size < folds or 0 < sum(pooled.values()) < folds:
            pooled[name] = size
    return [min(pooled) if name in pooled else name for name in datasets]
