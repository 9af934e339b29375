"""Converts a Hugging Face text classifier to a Keras network, with all of its weights."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import keras

from upstander.errors import UpstanderError
from upstander.model.bundle import Description, Thresholds
from upstander.model.text.settings import Lexicon, SubwordSettings
from upstander_training import hub
from upstander_training.neural import pretrained
from upstander_training.neural.model import KerasModel
from upstander_training.neural.steps import ids_input
from upstander_training.run import Run

_MAX_TOKENS = 512
_THRESHOLDS = Thresholds(review=0.5, flag=0.8)


class _Head(NamedTuple):
    """The names of the two layers of a classification head. KerasHub does not load them."""

    hidden: str
    activation: str
    last: str


_HEADS = {
    "bert": _Head("bert.pooler.dense", "tanh", "classifier"),
    "distilbert": _Head("pre_classifier", "relu", "classifier"),
    "roberta": _Head("classifier.dense", "tanh", "classifier.out_proj"),
    "xlm-roberta": _Head("classifier.dense", "tanh", "classifier.out_proj"),
}


def adopt(name: str, abusive: Sequence[str]) -> tuple[Run, KerasModel]:
    config = json.loads((hub.locate(name) / "config.json").read_text("utf-8"))
    head = _HEADS.get(config.get("model_type"))
    if not head or "ForSequenceClassification" not in str(config.get("architectures")):
        raise UpstanderError(
            f"`{name}` is not a text classifier of a family in {', '.join(_HEADS)}"
        )
    _check_settings(name, config)
    named = config.get("id2label") or {"0": "LABEL_0", "1": "LABEL_1"}
    labels = tuple(named[key] for key in sorted(named, key=int))
    overlap = config.get("problem_type") == "multi_label_classification" or len(labels) == 1
    _check_abusive(abusive, labels, overlap)

    backbone = pretrained.load(name)
    encoder = _with_exact_gelu(backbone) if config["model_type"] == "bert" else backbone
    ids = ids_input()
    hidden = _dense(name, head.hidden, head.activation, pretrained.features(encoder, ids)[:, 0])
    network = keras.Model(ids, _dense(name, head.last, "sigmoid" if overlap else "softmax", hidden))
    text = SubwordSettings(verbatim=True, max_tokens=min(backbone.max_sequence_length, _MAX_TOKENS))
    provenance = {"adopted_from": hub.public_name(name)}
    description = Description(labels, tuple(abusive), _THRESHOLDS, text, provenance)
    return Run(description, Lexicon(tokenizer=hub.read_tokenizer(name))), KerasModel(network)


def _check_settings(name: str, config: dict[str, Any]) -> None:
    """Refuses a model whose scores would change, because KerasHub ignores one of its settings."""
    assumed: dict[str, object] = {
        "hidden_act": "gelu",
        "activation": "gelu",
        "position_embedding_type": "absolute",
    }
    if "roberta" in config["model_type"]:
        assumed["pad_token_id"] = 1  # RoBERTa counts its positions from this.
    for key, value in assumed.items():
        if config.get(key, value) != value:
            raise UpstanderError(f"`{name}` has {key}={config[key]}; only {value} can be converted")


def _check_abusive(abusive: Sequence[str], labels: Sequence[str], overlap: bool) -> None:
    if not abusive or not set(abusive) <= set(labels):
        raise UpstanderError(
            f"say which of these labels are abuse with --abusive: {', '.join(labels)}"
        )
    if overlap and len(abusive) > 1:
        raise UpstanderError("this model's labels overlap, so their sum is no score: choose one")
    if not overlap and set(abusive) == set(labels):
        raise UpstanderError("these labels add up to 1, so leave a harmless one out of --abusive")


def _with_exact_gelu(backbone: keras.Model) -> keras.Model:
    """Returns a copy that uses exact GELU. KerasHub's BERT approximates it, which changes
    scores."""
    from keras_hub.layers import TransformerEncoder  # Slow to import.

    def remade(layer: keras.Layer) -> keras.Layer:
        if not isinstance(layer, TransformerEncoder):
            return layer
        return TransformerEncoder.from_config(layer.get_config() | {"activation": "gelu"})

    plain = keras.Model(backbone.input, backbone.output)
    exact = keras.models.clone_model(plain, clone_function=remade)
    exact.set_weights(plain.get_weights())
    return exact


def _dense(name: str, layer_name: str, activation: str, inputs: Any) -> Any:
    kernel, bias = (hub.read_tensor(name, f"{layer_name}.{part}") for part in ("weight", "bias"))
    layer = keras.layers.Dense(len(bias), activation)
    outputs = layer(inputs)
    layer.set_weights([kernel.T, bias])
    return outputs
