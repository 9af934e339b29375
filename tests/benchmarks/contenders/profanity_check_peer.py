# /// script
# requires-python = ">=3.11"
# dependencies = [
#     "alt-profanity-check>=1.9,<2", "faststream[kafka]>=0.7,<0.8",
#     "msgspec", "redis[hiredis]", "uvloop",
# ]
# ///
"""FastStream with alt-profanity-check. Given a JSON Lines file, it times the batch call on that."""

import json
import sys
import time
from pathlib import Path

from profanity_check import predict_prob

if __name__ == "__main__":
    if sys.argv[1:]:
        texts = [json.loads(line)["text"] for line in Path(sys.argv[1]).read_bytes().splitlines()]
        started = time.perf_counter()
        predict_prob(texts)
        print(time.perf_counter() - started)
    else:
        from tests.benchmarks.contenders.faststream_loop import serve

        serve(lambda texts: predict_prob(texts).tolist(), batch_size=20_000)
