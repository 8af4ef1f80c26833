"""Run the R-named functions beside their fastest peers, and check the answers.

python benches/run.py [JOB ...] [--seed N] [--size SHARE] [--data FOLDER]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import plainfit as pf

from harness import best_time, duration, peak_memory
from jobs import EXTRA_JOBS, JOBS, Setting

KNOWN = JOBS | EXTRA_JOBS


def measure(name: str, setting: Setting) -> tuple[float, float, float, bool]:
    """Our seconds, the peer's, our extra megabytes, and whether the answers agree."""
    warnings.simplefilter("ignore")
    race = KNOWN[name].make(setting)
    memory, _ = peak_memory(race.ours)
    ours, answer = best_time(race.ours)
    peer, expected = race.peer() if race.peer_times_itself else best_time(race.peer)
    return ours, peer, memory, bool(race.agree(answer, expected))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"some of: {', '.join(KNOWN)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=float, default=1.0, help="scales the rows of made-up tables")
    parser.add_argument("--data", type=Path, help="a folder with letter.csv and mushroom.csv")
    options = parser.parse_args()
    # These slow the peers' NumPy. Each job runs in a new process, which will not see them.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    print(
        f"seed {options.seed}, size {options.size:g}, {os.cpu_count()} cores, {pf.vector_level()}\n"
    )
    print("| Job | Peer | Ours | Peer's | Ratio | Extra MB |\n" + "|---" * 6 + "|")
    all_agree = True
    for name in options.jobs or JOBS:
        job, setting = KNOWN[name], Setting(options.seed, options.size, options.data)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                ours, peer, memory, agree = process.submit(measure, name, setting).result()
            except (ImportError, FileNotFoundError, subprocess.CalledProcessError) as error:
                print(f"skipped {name}: {error}", file=sys.stderr)
                continue
        all_agree &= agree
        ratio = f"{peer / ours:.1f}x" + ("" if agree else " ANSWERS DIFFER")
        cells = job.title, job.peer, duration(ours), duration(peer), ratio, f"{memory:.0f}"
        print(f"| {' | '.join(cells)} |", flush=True)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
