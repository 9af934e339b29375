"""Sends real posts through two replicas, and compares Kafka and Redis with `upstander score`."""

import argparse

from tests.benchmarks.rig import rig
from tests.support.processes import json_lines


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", help="files of posts, with ids that are all different")
    files = parser.parse_args().files
    with rig() as new_deployment, new_deployment() as deployment:
        replicas = [deployment.start().joined(), deployment.start().joined()]
        scored = []
        for file in files:
            deployment.command("send", file)
            scored += json_lines(deployment.command("score", file).stdout)
        deployment.catch_up()
        flags, events = deployment.standing_flags(), deployment.events()
        shares = [f"{each.metric('upstander_batch_size_sum'):,.0f}" for each in replicas]

    expected = {result["id"]: result for result in scored if result["action"] != "allow"}
    assert {i: f["action"] for i, f in flags.items()} == {
        i: r["action"] for i, r in expected.items()
    }
    gap = max(abs(flag["score"] - expected[post_id]["score"]) for post_id, flag in flags.items())
    print(f"{len(scored):,} posts, shared as {' and '.join(shares)}; {len(events):,} events.")
    print(
        f"The same {len(flags):,} posts have the same action in all three; scores within {gap:.4f}."
    )


if __name__ == "__main__":
    main()
