"""The `upstander` command."""

import gc
import os


def main() -> None:
    # NumPy would start a thread for each core of the host, whatever the container's limit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # A batch is thousands of short-lived objects, and by default each 700 start a collection.
    gc.set_threshold(50_000)
    from upstander.cli.main import run_command

    gc.freeze()  # What is imported stays, so no collection need look at it, even on exit.
    run_command()


if __name__ == "__main__":
    main()
