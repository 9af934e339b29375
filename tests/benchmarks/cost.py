"""CPU per post and peak memory, of the worker and its yardsticks, in turn and in one run."""

import argparse
import statistics

from tests.benchmarks.rig import Cost, as_posts, drain_backlog, read_texts, rig

CONTENDERS = "tests.benchmarks.contenders"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="JSON Lines files of real posts")
    parser.add_argument("--run", help="the shipped model's training run, for the Keras peer")
    parser.add_argument("--posts", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3)
    asked = parser.parse_args()
    texts, many = read_texts(asked.files), asked.posts
    contenders = {
        "Bare aiokafka loop": (("-m", f"{CONTENDERS}.bare_loop"), many, False),
        "Worker, no model": (("-m", f"{CONTENDERS}.without_model"), many, False),
        "Worker, no model, with targets": (("-m", f"{CONTENDERS}.without_model"), many, True),
        "Worker, with targets": (("-m", "upstander", "run"), many // 2, True),
    }
    if asked.run:
        program = ("-m", f"{CONTENDERS}.idiomatic_faust", asked.run)
        contenders["Idiomatic Faust and Keras"] = (program, many // 25, True)

    costs = {name: [] for name in contenders}
    with rig() as new_deployment:
        for _ in range(asked.rounds):
            for name, (program, count, targets) in contenders.items():
                with new_deployment() as deployment:
                    posts = as_posts(texts, targets)
                    costs[name].append(drain_backlog(deployment, program, posts, count))

    print("| Contender | CPU µs a post | Range | Redis µs | Peak MB | Reported |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name, rounds in costs.items():
        cost = Cost(*map(statistics.median, zip(*rounds, strict=True)))
        spread = f"{min(rounds).worker_us:.1f} to {max(rounds).worker_us:.1f}"
        print(
            f"| {name} | {cost.worker_us:.1f} | {spread} | {cost.redis_us:.1f} "
            f"| {cost.peak_mb:.0f} | {cost.flagged:.1%} |"
        )


if __name__ == "__main__":
    main()
