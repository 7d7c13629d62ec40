import pytest
import yaml

from carotid_tf import CarotidError
from carotid_tf.recipes.ica import IcaRecipe
from carotid_tf.recipes.pvs import PvsRecipe
from carotid_tf.recipes.wall import WallRecipe


def test_paper_and_default_keep_the_published_values():
    for recipe in map(IcaRecipe.load, ("paper", "default")):
        assert (recipe.rounds, recipe.folds, recipe.training.epochs, recipe.training.patience) == (
            7,
            5,
            100,
            10,
        )
        assert (recipe.network.widths[-1], recipe.network.dropout) == (1000, 0.6)
        assert (recipe.update.erosion_rounds, recipe.update.gate_iou) == (4, 0.5)
    paper = IcaRecipe.load("paper")
    assert (paper.network.slice_size, paper.labels, paper.warm_start, paper.student) == (
        240,
        "as_drawn",
        False,
        None,
    )


def test_an_override_changes_one_value_and_keeps_the_rest_of_its_section():
    fast, changed = IcaRecipe.load("fast"), IcaRecipe.load("fast", ["student.training.epochs=2"])
    assert (changed.student.training.epochs, changed.student.widths) == (2, fast.student.widths)


@pytest.mark.parametrize(
    "text",
    [
        b"rounds: 2\nlabels: as_drawn",
        b"\xef\xbb\xbf# Mine\r\n\r\nROUNDS: 2\r\nLabels:\xc2\xa0As_Drawn\r\n",
        "rounds: 2\nlabels: as_drawn".encode("utf-16"),
    ],
)
def test_a_recipe_as_typed_or_saved(tmp_path, text):
    (tmp_path / "mine.yaml").write_bytes(text)
    assert IcaRecipe.load(tmp_path / "mine.yaml") == IcaRecipe(rounds=2, labels="as_drawn")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("round: 2", "unknown key round; did you mean rounds"),
        ("folds: 1", "folds: Input should be greater than or equal to 2"),
        ("rounds: 1\nrounds: 2", "given twice"),
        ("rounds: [", "not valid YAML"),
        ("rounds=2", "key: value"),
        ("", "is empty"),
        ("#" * 200_000, "over the limit"),
        ("network: {slice_size: 50}", "multiples of 16"),
        ("student: {widths: [8, 0]}", "only the first width"),
    ],
    ids=lambda value: value[:12],
)
def test_a_bad_recipe_is_named_with_its_cause(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(CarotidError, match=f"mine.yaml.*{cause}"):
        IcaRecipe.load(tmp_path / "mine.yaml")


@pytest.mark.parametrize(
    ("kind", "config", "override"),
    [
        (IcaRecipe, "fast", "student.training.steps_per_epoch=null"),
        (IcaRecipe, "fast", "locator.training.steps_per_epoch=null"),
        (IcaRecipe, "fast", "student.training.patience=5"),
        (IcaRecipe, "paper", "student.training.patience=5"),
        (IcaRecipe, "fast", "locator.training.patience=5"),
        (IcaRecipe, "fast", "training.decay_rate=0.5"),
        (IcaRecipe, "default", "student.training.decay_steps=9"),
        (IcaRecipe, "paper", "lumen_radius_mm=2"),
        (WallRecipe, "fast", "volume.training.steps_per_epoch=null"),
        (WallRecipe, "fast", "volume.training.patience=5"),
        (WallRecipe, "fast", "sections.training.patience=5"),
        (WallRecipe, "paper", "volume.augmentation.zoom=0"),
        (PvsRecipe, "fast", "training.patience=5"),
        (PvsRecipe, "fast", "training.decay_steps=9"),
    ],
)
def test_a_key_that_would_not_be_heeded_is_refused_but_a_stored_recipe_may_hold_it(kind, config, override):
    key, value = override.split("=")
    with pytest.raises(CarotidError, match=f"{key.split('.')[0]}.*(would have no effect|must be a number)"):
        kind.load(config, [override])
    stored = yaml.safe_load(value)
    for name in reversed(key.split(".")):
        stored = {name: stored}
    assert kind.from_values(stored, "run.json") != kind()


@pytest.mark.parametrize(
    ("kind", "config", "override"),
    [
        (IcaRecipe, "default", "training={patience: 5, decay_rate: 0.5}"),
        (IcaRecipe, "fast", "lumen_radius_mm=2"),
        (WallRecipe, "fast", "sections.training.steps_per_epoch=null"),
        (WallRecipe, "fast", "volume.augmentation.zoom=0"),
        (PvsRecipe, "paper", "training.schedule=cosine"),
    ],
)
def test_the_same_keys_are_taken_where_they_count(kind, config, override):
    assert kind.load(config, [override]) != kind.load(config)


def test_a_necks_patches_cannot_be_cut():
    with pytest.raises(CarotidError, match=r"volume: augmentation\.cut must be 0"):
        WallRecipe.load("fast", ["volume.augmentation.cut=0.5"])
