"""The worker and its peers on the same posts, in turn and in one run: a table and a chart."""

import statistics
import tempfile
from pathlib import Path

from matplotlib.figure import Figure

from tests.benchmarks.first_paper import train_first_paper_model
from tests.benchmarks.rig import (
    CONTENDERS,
    WORKER,
    Contender,
    Cost,
    drain_backlog,
    latencies_ms,
    rig,
)
from tests.benchmarks.traffic import as_posts, read_traffic, traffic_parser

CHART = Path(__file__).parents[2] / "docs" / "peers.svg"
_TRICKLE_PER_S = 1000


def draw(costs, path):
    figure = Figure((7, 2.2), layout="constrained")
    axes, rates = figure.subplots(), [1e6 / cost.total_us for cost in costs.values()]
    bars = axes.barh(list(costs), rates, color=["#0b6e4f"] + ["#9aa5b1"] * (len(costs) - 1))
    axes.bar_label(bars, [f"{rate:,.0f}" for rate in rates], padding=3)
    axes.set(title="Posts per CPU second, with Redis's share", xticks=[], xmargin=0.15)
    axes.invert_yaxis()
    axes.spines[["top", "right", "bottom"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main():
    parser = traffic_parser(__doc__)
    parser.add_argument("--posts", type=int, default=500_000)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--chart", type=Path, default=CHART)
    asked = parser.parse_args()
    traffic = read_traffic(asked)
    with tempfile.TemporaryDirectory() as folder, rig() as new_deployment:
        run = train_first_paper_model(traffic, Path(folder))
        faust = Contender(("-m", f"{CONTENDERS}.idiomatic_faust", run), warm_up_posts=2000)
        detoxify = Contender.apart("detoxify_peer", warm_up_posts=64)
        # A contender, its share of the backlog and its rounds. The slow ones need no more.
        fast = 1, asked.rounds
        entries = {
            "Upstander": (WORKER, *fast),
            "FastStream, alt-profanity-check": (Contender.apart("profanity_check_peer"), *fast),
            "Idiomatic Faust, CNN-BiLSTM in Keras": (faust, 0.04, 1),
            "FastStream, Detoxify": (detoxify, 0.001, 1),
        }
        rounds = {name: [] for name in entries}
        for turn in range(asked.rounds):
            for name, (contender, share, turns) in entries.items():
                if turn < turns:
                    with new_deployment() as deployment:
                        backlog = as_posts(traffic.texts()), int(asked.posts * share)
                        rounds[name].append(drain_backlog(deployment, contender, *backlog))
        costs = {n: Cost(*map(statistics.median, zip(*r, strict=True))) for n, r in rounds.items()}

        print("| Contender | Posts a CPU second | µs a post, by round | Redis's part ", end="")
        print("| Posts a second | Latency ms: median, p99 | Peak MB | Reported |\n|" + " --- |" * 8)
        for name, cost in costs.items():
            latency = "Falls behind"
            if cost.posts_per_s > _TRICKLE_PER_S:
                with new_deployment() as deployment:
                    trickle = as_posts(traffic.texts()), _TRICKLE_PER_S, 20
                    found = latencies_ms(deployment, entries[name][0], *trickle)
                latency = ", ".join(f"{ms:.0f}" for ms in found)
            spent = ", ".join(f"{each.total_us:,.1f}" for each in rounds[name])
            print(
                f"| {name} | {1e6 / cost.total_us:,.0f} | {spent} | {cost.redis_us:.1f} "
                f"| {cost.posts_per_s:,.0f} | {latency} | {cost.peak_mb:,.0f} "
                f"| {cost.reported:.1%} |"
            )
    draw(costs, asked.chart)


if __name__ == "__main__":
    main()
