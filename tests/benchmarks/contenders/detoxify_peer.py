# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "faststream[kafka]>=0.7,<0.8", "msgspec", "redis[hiredis]", "torch", "transformers", "uvloop",
# ]
# ///
"""FastStream with Detoxify's model, called as Detoxify calls it, on texts of similar lengths."""

import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

NAME = "unitary/toxic-bert"


def load_detoxify(device="cpu", group_size=16):
    """Returns a function from texts to their insult scores."""
    tokenizer = AutoTokenizer.from_pretrained(NAME)
    model = AutoModelForSequenceClassification.from_pretrained(NAME).to(device).eval()

    @torch.inference_mode()
    def score(texts):
        scores, order = torch.empty(len(texts)), torch.tensor(list(map(len, texts))).argsort()
        for group in order.split(group_size):
            own = [texts[index] for index in group.tolist()]
            inputs = tokenizer(own, return_tensors="pt", truncation=True, padding=True).to(device)
            scores[group] = (
                model(**inputs).logits[:, model.config.label2id["insult"]].sigmoid().cpu()
            )
        return scores.tolist()

    return score


if __name__ == "__main__":
    from tests.benchmarks.contenders.faststream_loop import serve

    torch.set_num_threads(1)
    serve(load_detoxify(), batch_size=128)
