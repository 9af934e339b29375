"""Usage: python -m upstander_training.papers DATA RUNS HARDWARE > docs/papers.md

DATA holds the papers' data sets and GloVe, laid out as docs/training.md says. RUNS keeps every
finished model, so the command can be stopped and started again. HARDWARE is what the page
says that the times were measured on.
"""

import sys
from pathlib import Path

from upstander_training.papers.experiments import Experiments
from upstander_training.papers.page import render_page

if len(sys.argv) != 4:
    sys.exit(__doc__)
data, runs, hardware = sys.argv[1:]
sys.stdout.buffer.write(render_page(Experiments(Path(data), Path(runs)), hardware).encode())
