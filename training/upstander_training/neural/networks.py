"""Builds a recipe's network: right-padded `ids` in, label probabilities out."""

from typing import Any

import keras
from keras import layers

from upstander_training.job import Job
from upstander_training.neural import pretrained, vectors
from upstander_training.neural.pooling import POOLINGS
from upstander_training.neural.steps import STEPS, Features, ids_input, recurrent_layer, token_mask
from upstander_training.recipes.schema import Network, Neural, Pretrained


def build(recipe: Network | Pretrained, job: Job) -> keras.Model:
    ids = ids_input()
    present = token_mask(ids)
    if isinstance(recipe, Pretrained):
        summary = POOLINGS[recipe.pooling](Features(pretrained.encode(ids, recipe), present))
    else:
        summary = _summarise(Features(_embed(ids, recipe, job), present), recipe)
    labels, _ = job.classes.outputs()
    return keras.Model(ids, _classify(summary, recipe, len(labels)))


def _embed(ids: Any, recipe: Network, job: Job) -> Any:
    size = len(job.lexicon.vocabulary)
    if job.embeddings:
        matrix = vectors.embedding_matrix(job.embeddings, job)
        trainable = recipe.vectors != "frozen"
        embed = layers.Embedding(size, matrix.shape[1], weights=matrix, trainable=trainable)
    else:
        if recipe.takes_vectors():
            job.say("No --embeddings: word vectors start at random, and are learned")
        embed = layers.Embedding(size, recipe.embedding_width)
    if recipe.spatial_dropout:
        return layers.SpatialDropout1D(recipe.spatial_dropout)(embed(ids))
    return embed(ids)


def _summarise(features: Features, recipe: Network) -> Any:
    ends_in_a_state = recipe.pooling == "last_state"
    for step in recipe.encoder[:-1] if ends_in_a_state else recipe.encoder:
        features = STEPS[step](features, recipe)
    if not ends_in_a_state:
        return POOLINGS[recipe.pooling](features)
    last = recurrent_layer(recipe.encoder[-1], recipe.recurrent_units, return_sequences=False)
    return last(features.values, mask=features.mask())


def _classify(summary: Any, recipe: Neural, outputs: int) -> Any:
    if recipe.dense_units:
        summary = layers.Dense(recipe.dense_units, activation="relu")(summary)
    decide = layers.Dense(outputs, activation="sigmoid" if outputs == 1 else "softmax")
    return decide(layers.Dropout(recipe.dropout)(summary))
