"""How the worker's cost moves with the shape of its load, and what it is made of."""

import tempfile
import time
from pathlib import Path

from tests.benchmarks.first_paper import train_first_paper_model
from tests.benchmarks.rig import CONTENDERS, WORKER, Contender, cpu_s, drain_backlog, rig
from tests.benchmarks.traffic import as_posts, read_traffic, traffic_parser, with_edits
from tests.support.processes import upstander

_IDLE_S = 15
_FIELDS = ("text", "id", "author_id", "target_id", "created_at")


def longer(texts, times, one_in=1):
    for number, text in enumerate(texts):
        extra = times - 1 if number % one_in == 0 else 0
        yield " ".join([text, *(next(texts) for _ in range(extra))])


def with_numbers(post):
    return {k: int(v.partition("-")[2]) if k.endswith("id") else v for k, v in post.items()}


def worker_with(*options):
    return WORKER._replace(program=(*WORKER.program, *options))


def mapped(posts, reshape, prefix, *options):
    """A worker that finds each field under the prefix, and the posts in that shape."""
    flags = [f"--{field.replace('_', '-')}-field={prefix}{field}" for field in _FIELDS]
    return worker_with(*flags, *options), map(reshape, posts)


def renamed(post):
    return {f"post_{field}": value for field, value in post.items()}


def nested(post):
    return {"type": "comment", "data": post}


def as_change(post):
    return {"op": "c", "before": None, "after": post, "source": {"table": "posts"}}


def as_delete(post):
    return {"id": post["id"], "deleted": True}


def first_paper_bundle(traffic, folder):
    upstander("export", train_first_paper_model(traffic, folder), "--out", folder / "bundle")
    return folder / "bundle"


def idle_share(deployment, traffic):
    (replica,) = WORKER.start(deployment, as_posts(traffic.texts()))
    before = cpu_s(replica.process)
    time.sleep(_IDLE_S)
    return (cpu_s(replica.process) - before) / _IDLE_S


def main():
    parser = traffic_parser(__doc__)
    parser.add_argument("--posts", type=int, default=400_000)
    asked = parser.parse_args()
    traffic, many = read_traffic(asked), asked.posts
    texts = traffic.texts
    bare, modelless = (
        Contender(("-m", f"{CONTENDERS}.{n}")) for n in ("bare_loop", "without_model")
    )
    loads = {
        "The usual": (WORKER, as_posts(texts()), many),
        "Ten times the backlog": (WORKER, as_posts(texts()), many * 10),
        "Two replicas": (WORKER, as_posts(texts()), many, 2),
        "No targets, so no incidents": (WORKER, as_posts(texts(), targets=False), many),
        "Revisions, and a tenth of the posts are edits": (
            WORKER,
            with_edits(as_posts(texts())),
            many,
        ),
        "Ids are numbers": (WORKER, map(with_numbers, as_posts(texts())), many),
        "Mapped: other names": (*mapped(as_posts(texts()), renamed, "post_"), many),
        "Mapped: nested, with a filter": (
            *mapped(as_posts(texts()), nested, "data.", "--filter=type=comment"),
            many,
        ),
        "Debezium": (
            worker_with("--value-format=debezium"),
            map(as_change, as_posts(texts())),
            many,
        ),
        "Everyday posts alone": (WORKER, as_posts(texts(abusive_share=0)), many),
        "Every post is abusive": (WORKER, as_posts(texts(abusive_share=1)), many // 3),
        "Every record is a delete": (WORKER, map(as_delete, as_posts(texts())), many // 3),
        "Posts 10 times as long": (WORKER, as_posts(longer(texts(0), 10)), many // 5),
        "Posts 100 times as long": (WORKER, as_posts(longer(texts(0), 100)), many // 50),
        "One post in 100 is 100 times as long": (WORKER, as_posts(longer(texts(), 100, 100)), many),
        "No model and no targets": (modelless, as_posts(texts(), targets=False), many),
        "A bare aiokafka loop with those writes": (bare, as_posts(texts(), targets=False), many),
    }
    print("| Load | µs a post | Redis's part | Peak MB | Reported |\n|" + " --- |" * 5)
    with tempfile.TemporaryDirectory() as folder, rig() as new_deployment:
        paper = worker_with("--model", first_paper_bundle(traffic, Path(folder)))
        loads["The CNN-BiLSTM as the model"] = paper, as_posts(texts()), many // 5
        for name, load in loads.items():
            with new_deployment() as deployment:
                cost = drain_backlog(deployment, *load)
            figures = f"{cost.total_us:.1f} | {cost.redis_us:.1f} | {cost.peak_mb:.0f}"
            print(f"| {name} | {figures} | {cost.reported:.1%} |", flush=True)
        with new_deployment() as deployment:
            print(f"\nIdle, it uses {idle_share(deployment, traffic):.1%} of a core.")


if __name__ == "__main__":
    main()
