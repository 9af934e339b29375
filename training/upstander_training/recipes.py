"""The models that `upstander train` can build."""

from msgspec import Struct

from upstander.errors import UpstanderError


class Recipe(Struct, frozen=True, kw_only=True):
    stop_words: str
    """A language of NLTK's stop word lists."""
    stemmer: str
    vocabulary_size: int
    max_tokens: int
    embedding_width: int
    """Used when there are no pretrained vectors, which bring their own."""
    filters: int
    kernel_width: int
    pool_size: int
    recurrent_units: int
    dense_units: int
    dropout: float
    focal_alpha: float
    focal_gamma: float
    learning_rate: float
    batch_size: int
    epochs: int
    patience: int
    validation_share: float


RECIPES = {
    "cnn-bilstm": Recipe(
        # From El Koshiry et al. 2024.
        stop_words="english",
        vocabulary_size=10_000,
        max_tokens=100,
        embedding_width=100,
        filters=128,
        kernel_width=5,
        recurrent_units=64,
        dropout=0.5,
        learning_rate=0.001,
        batch_size=32,
        epochs=50,
        # Ours. The paper gives none of these but the stemmer: ISRI, which stems only Arabic.
        stemmer="english",
        pool_size=2,
        dense_units=64,
        focal_alpha=0.5,
        focal_gamma=2.0,
        patience=3,
        validation_share=0.1,
    ),
}


def find_recipe(name: str) -> Recipe:
    if name not in RECIPES:
        raise UpstanderError(f"there is no recipe `{name}`; choose from: {', '.join(RECIPES)}")
    return RECIPES[name]
