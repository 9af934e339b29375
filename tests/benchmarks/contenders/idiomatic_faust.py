"""Faust as its manual teaches it, with the first paper's model in Keras. Its argument is a run."""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

import faust
import keras
from redis.asyncio import Redis

from upstander.model.text.encoder import Encoder
from upstander_training.loading import load_run

BATCH = 512


async def main(folder, brokers, redis_url, group, posts_topic, flags_topic):
    run, (network,) = load_run(Path(folder))
    encoder = Encoder(run.description.text, run.lexicon)
    redis = Redis.from_url(redis_url)
    app = faust.App(
        group,
        broker=f"kafka://{brokers}",
        loop=asyncio.get_running_loop(),
        datadir=tempfile.mkdtemp(),
        web_enabled=False,
        topic_disable_leader=True,
        broker_commit_interval=1,
    )
    flags = app.topic(flags_topic)

    def predict(posts):
        ids = [(encoder.encode(post["text"]) or [[1]])[0] for post in posts]
        padded = keras.utils.pad_sequences(ids, 100, padding="post")
        return network.predict(padded, batch_size=BATCH, verbose=0)[:, 0].tolist()

    @app.agent(app.topic(posts_topic))
    async def moderate(stream):
        async for posts in stream.take(BATCH, within=0.1):
            writes = redis.pipeline(transaction=False)
            for post, score in zip(posts, await asyncio.to_thread(predict, posts), strict=True):
                if score >= run.description.thresholds.flag:
                    event = {
                        "post_id": post["id"],
                        "score": score,
                        "created_at": post["created_at"],
                    }
                    await flags.send(key=post["id"], value=event)
                    writes.set(f"upstander:flag:{post['id']}", json.dumps(event), ex=2_592_000)
            await writes.execute()

    await app.start()
    await app.wait_until_stopped()


if __name__ == "__main__":
    names = ("BROKERS", "REDIS_URL", "GROUP", "POSTS_TOPIC", "FLAGS_TOPIC")
    asyncio.run(main(sys.argv[1], *(os.environ[f"UPSTANDER_{name}"] for name in names)))
