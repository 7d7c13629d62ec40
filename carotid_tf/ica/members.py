"""The files of a model's networks. A cross-validated model has one member of each for every fold."""

from pathlib import Path

from carotid_tf.engine.run import Run
from carotid_tf.recipes.ica import IcaRecipe

ASSESSOR = "assessor"


def member_names(network: str, recipe: IcaRecipe) -> list[str]:
    return [f"{network}_{fold}" for fold in range(recipe.folds)] if recipe.cross_validate else [network]


def model_files(run: Run) -> dict[str, list[Path]]:
    """The weights of each network that segments a whole head in a finished run."""
    recipe = run.recipe(IcaRecipe)
    names = {network: member_names(network, recipe) for network in recipe.whole_head_networks}
    if (run.model / f"{ASSESSOR}.npz").exists():
        names[ASSESSOR] = [ASSESSOR]
    return {network: [run.model / f"{name}.npz" for name in own] for network, own in names.items()}


def best_taught(run: Run, network: str) -> Path | None:
    """The member of a network that learnt from the most heads, if the run has that network."""
    members, held_out = model_files(run).get(network, []), map(len, run.entry("folds", list))
    return min(zip(held_out, members, strict=False), default=(0, None))[1]
