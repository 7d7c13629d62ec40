"""A recipe is a few lines of YAML over typed defaults."""

import difflib
from collections.abc import Mapping, Sequence
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from carotid_tf.errors import CarotidError

MAX_RECIPE_BYTES = 100_000
NEW_RUN = "new run"  # The context of validation in which a value is refused that a stored run may hold.


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    def idle_keys(self) -> dict[str, str]:
        """The keys, here or in a section, that the other values leave with no effect, and why."""
        sections = {name: value for name, value in self if isinstance(value, Settings)}
        return {
            f"{name}.{key}": reason
            for name, section in sections.items()
            for key, reason in section.idle_keys().items()
        }

    def value_at(self, key: str) -> Any:
        """The value of a key such as `student.training.epochs`, or None if its section is left out."""
        value: Any = self
        for name in key.split("."):
            value = getattr(value, name, None)
        return value


class Recipe(Settings):
    """All the settings of one workflow."""

    shipped_in: ClassVar[str] = ""  # Its folder in configs/.

    weights_dtype: Literal["float32", "float16"] = "float32"  # Of the finished model, on disk.

    @classmethod
    def load(cls, config: str | Path = "default", overrides: Sequence[str] = ()) -> Self:
        """The shipped recipe or YAML file `config`, with overrides such as `student.training.epochs=5`."""
        values = _parse(cls._read(config), str(config))
        # A shipped recipe may hold a value that an override makes idle. That is not the user's mistake.
        given = cls.from_values(values if str(config).lower() in cls._shipped() else {}, str(config))
        for override in overrides:
            values = _merged(values, _parse_override(override))
        source = f"{config} with --set" if overrides else str(config)
        recipe = cls.from_values(values, source, context=NEW_RUN)
        if faults := [
            f"recipe {source}: {key}: would have no effect, as {reason}"
            for key, reason in recipe.idle_keys().items()
            if recipe.value_at(key) not in (given.value_at(key), cls().value_at(key))
        ]:
            raise CarotidError("\n".join(faults))
        return recipe

    @classmethod
    def from_values(cls, values: Mapping[str, Any], source: str, context: str | None = None) -> Self:
        """A recipe from the values that differ from the defaults, such as those that a run has stored."""
        defaults = cls().model_dump()
        try:
            return cls.model_validate(_merged(defaults, values), context=context)
        except ValidationError as error:
            faults = [f"recipe {source}: {_explain(fault, defaults)}" for fault in error.errors()]
            raise CarotidError("\n".join(faults)) from None

    def with_networks_of(self, source: Self) -> Self:
        """This recipe with the networks of another, whose weights it can then start from."""
        raise NotImplementedError

    @classmethod
    def _shipped(cls) -> dict[str, Traversable]:
        folder = files("carotid_tf.configs") / cls.shipped_in
        return {f.name.removesuffix(".yaml"): f for f in folder.iterdir() if f.name.endswith(".yaml")}

    @classmethod
    def _read(cls, config: str | Path) -> bytes:
        shipped = cls._shipped()
        try:
            with shipped.get(str(config).lower(), Path(config)).open("rb") as stream:
                text = stream.read(MAX_RECIPE_BYTES + 1)
        except OSError as error:
            names = ", ".join(sorted(shipped))
            raise CarotidError(f"recipe {config}: {error.strerror}. Give a YAML file or {names}") from None
        if len(text) > MAX_RECIPE_BYTES:
            raise CarotidError(f"recipe {config}: is over the limit of {MAX_RECIPE_BYTES:,} bytes")
        if not text.strip():
            raise CarotidError(f"recipe {config}: is empty")
        return text.replace("\N{NO-BREAK SPACE}".encode(), b" ")


class _Loader(yaml.SafeLoader):
    """Takes any letter case, and refuses a repeated key, where PyYAML would keep the last."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        mapping = {}
        for key_node, value_node in node.value:
            key = str(key_node.value).lower()
            if key in mapping:
                raise yaml.MarkedYAMLError(problem=f"{key} is given twice", problem_mark=key_node.start_mark)
            value = self.construct_object(value_node, deep=True)
            mapping[key] = value.lower() if isinstance(value, str) else value
        return mapping


def _parse(text: str | bytes, source: str) -> dict[str, Any]:
    try:
        values = yaml.load(text, _Loader) or {}
    except yaml.YAMLError as error:
        raise CarotidError(f"recipe {source}: is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(values, dict):
        raise CarotidError(f"recipe {source}: must hold lines of `key: value`")
    return values


def _parse_override(override: str) -> dict[str, Any]:
    key, equals, value = override.partition("=")
    if not equals:
        raise CarotidError(f"--set {override}: expected KEY=VALUE")
    *sections, name = key.strip().lower().split(".")
    values = _parse(f"{name}: {value}", f"--set {override}")
    for section in reversed(sections):
        values = {section: values}
    return values


def _merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in changes.items():
        both_sections = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = _merged(base[key], value) if both_sections else value
    return merged


def _explain(fault: Mapping[str, Any], defaults: Mapping[str, Any]) -> str:
    key = ".".join(map(str, fault["loc"]))
    if fault["type"] == "extra_forbidden":
        similar = difflib.get_close_matches(key, _keys(defaults), n=1, cutoff=0.5)
        return f"unknown key {key}" + "".join(f"; did you mean {name}?" for name in similar)
    received = "" if isinstance(fault["input"], dict) else f", but got {fault['input']!r}"
    return f"{key}: {fault['msg'].removeprefix('Value error, ')}{received}"


def _keys(values: Mapping[str, Any]) -> list[str]:
    sections = {key: section for key, section in values.items() if isinstance(section, dict)}
    return [*values, *(f"{key}.{inner}" for key, section in sections.items() for inner in _keys(section))]
