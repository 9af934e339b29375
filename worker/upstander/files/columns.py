"""Which column of a user's file holds which field."""

from collections.abc import Iterable, Mapping

import regex

from upstander.decoding.mapping import POST_FIELDS

_USUAL_NAMES: dict[str, tuple[str, ...]] = {
    **{field: (field,) for field in POST_FIELDS},
    "text": (
        *("text", "comment", "comment_text", "tweet", "tweet_text", "message", "body"),
        *("content", "post", "texto", "comentario"),
    ),
    "label": ("label", "oh_label", "labels", "class", "is_bullying", "toxic"),
    "id": ("id", "post_id", "comment_id", "tweet_id", "message_id"),
}
_DECORATION = regex.compile(r"[\s_\-\p{Cf}]+")


class Columns:
    """Ignores case, spaces and underscores in names. A chosen name replaces the usual ones."""

    def __init__(self, chosen: Mapping[str, str]) -> None:
        self.chosen = chosen
        names = _USUAL_NAMES | {field: (name,) for field, name in chosen.items()}
        self._candidates = {field: list(map(_plain, usual)) for field, usual in names.items()}

    def match(self, header: Iterable[str]) -> dict[str, int]:
        """The position of each field that the header has."""
        plain = list(map(_plain, header))
        found = {}
        for field, candidates in self._candidates.items():
            if name := next((name for name in candidates if name in plain), None):
                found[field] = plain.index(name)
        return found

    def missing(self, field: str) -> str:
        if field in self.chosen:
            return f"no column is called `{self.chosen[field]}`"
        usual = ", ".join(_USUAL_NAMES[field][:4])
        return f"no {field} column ({usual}, ...): name it with --{field}-column"


def _plain(name: str) -> str:
    return _DECORATION.sub("", name).casefold()
