"""Finds a recipe by name, and applies a user's changes to it."""

import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from upstander.errors import UpstanderError
from upstander_training.recipes.schema import Recipe

Hyperparameters = dict[str, Any]

_BUILT_IN = Path(__file__).with_name("recipes.toml")


class Catalogue:
    """The built-in recipes, and those in a user's file of the same form."""

    def __init__(self, user_file: Path | None = None) -> None:
        self._tables: dict[str, Hyperparameters] = {}
        for path in filter(None, (_BUILT_IN, user_file)):
            for name, table in _read(path).items():
                base = self._table(str(table.pop("base"))) if "base" in table else {}
                self._tables[name] = _merge(base, table)

    def names(self) -> list[str]:
        return list(self._tables)

    def find(
        self, name: str, changes: Hyperparameters | None = None, epochs: int | None = None
    ) -> Recipe:
        return self.find_all([name], changes or {}, epochs)[name]

    def find_all(
        self, names: list[str], changes: Hyperparameters, epochs: int | None
    ) -> dict[str, Recipe]:
        """Finds recipes. A change applies to each that has the hyperparameter; at least one
        must."""
        known = {name: self.hyperparameters(name).keys() for name in names}
        unknown = changes.keys() - set().union(*known.values())
        if unknown:
            raise UpstanderError(
                f"there is no hyperparameter `{min(unknown)}` in {' or '.join(names)}; "
                f"`upstander recipes {names[0]}` lists them"
            )
        changes = changes | ({"epochs": epochs} if epochs else {})
        return {
            name: self._build(name, {key: changes[key] for key in changes if key in keys})
            for name, keys in known.items()
        }

    def hyperparameters(self, name: str) -> Hyperparameters:
        table: Hyperparameters = msgspec.to_builtins(self._build(name, {}))
        return table

    def _build(self, name: str, changes: Hyperparameters) -> Recipe:
        table = _merge(self._table(name), changes)
        partner = table.get("blend_with")
        if isinstance(partner, str):
            language = {"language": table["language"]} if "language" in table else {}
            table["blend_with"] = None if partner == "none" else self._table(partner) | language
        try:
            recipe: Recipe = msgspec.convert(table, Recipe)
        except msgspec.ValidationError as error:
            raise UpstanderError(f"the recipe `{name}` is not valid: {error}") from error
        return recipe

    def _table(self, name: str) -> Hyperparameters:
        if name not in self._tables:
            known = ", ".join(self._tables)
            raise UpstanderError(f"there is no recipe `{name}`; choose from: {known}")
        return self._tables[name]


def parse_changes(assignments: Iterable[str]) -> Hyperparameters:
    """Reads `NAME=VALUE`s as lines of TOML, in which a string needs no quotes."""
    changes: Hyperparameters = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UpstanderError(f"--set takes NAME=VALUE, not `{assignment}`")
        outer, dot, inner = name.partition(".")
        parsed = _parse_value(value)
        changes = _merge(changes, {outer.replace("-", "_"): {inner: parsed} if dot else parsed})
    return changes


def _parse_value(value: str) -> Any:
    if value.startswith("[") and value.endswith("]"):
        return [_parse_value(item.strip()) for item in value[1:-1].split(",") if item.strip()]
    try:
        return tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return {"True": True, "False": False}.get(value, value)


def _read(path: Path) -> dict[str, Hyperparameters]:
    try:
        return msgspec.toml.decode(path.read_text("utf-8-sig"), type=dict[str, Hyperparameters])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise UpstanderError(f"{path} is not TOML with a [table] a recipe: {error}") from error


def _merge(base: Hyperparameters, changes: Mapping[str, Any]) -> Hyperparameters:
    """Applies changes. An estimator's options are merged, unless the estimator is replaced."""
    merged = {**base, **changes}
    kept, added = base.get("options"), changes.get("options", {})
    if isinstance(kept, dict) and isinstance(added, dict):
        is_replaced = "estimator" in base and base["estimator"] != merged["estimator"]
        merged["options"] = added if is_replaced else kept | added
    return merged
