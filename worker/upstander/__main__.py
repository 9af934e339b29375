"""The `upstander` command."""

import os


def main() -> None:
    # NumPy would start a thread for each core of the host, whatever the container's limit.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from upstander.cli.main import run_command

    run_command()


if __name__ == "__main__":
    main()
