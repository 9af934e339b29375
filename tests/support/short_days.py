"""The `upstander` command in a world where a day lasts a second."""

import upstander.times
from upstander.__main__ import main

PROGRAM = ("-m", "tests.support.short_days", "run")
DAY_MS = 1000

if __name__ == "__main__":
    upstander.times.DAY_MS = DAY_MS  # Before anything else has imported it.
    main()
