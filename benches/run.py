"""Run plainfit beside its fastest peers, check the answers, and print ratios and peak memory.

python benches/run.py [JOB ...] [--seed N] [--size SHARE] [--data FOLDER] [--chart FILE]
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor

import plainfit as pf

from harness import best_time, duration, peak_memory
from jobs import JOBS, Setting


def measure(name: str, setting: Setting) -> tuple[float, float, float, bool]:
    """Our seconds, the peer's, our extra megabytes, and whether the answers agree."""
    warnings.simplefilter("ignore")
    race = JOBS[name].make(setting)
    memory, _ = peak_memory(race.ours)
    ours, answer = best_time(race.ours)
    peer, expected = race.peer() if race.peer_times_itself else best_time(race.peer)
    return ours, peer, memory, bool(race.agree(answer, expected))


def draw(ratios: dict[str, float], path: str) -> None:
    from matplotlib import pyplot

    jobs = [JOBS[name] for name in ratios]
    figure, ax = pyplot.subplots(figsize=(8, 1 + 0.27 * len(jobs)), layout="constrained")
    bars = ax.barh([f"{job.title} vs {job.peer}" for job in jobs], list(ratios.values()))
    ax.bar_label(
        bars,
        [f"{ratio:.3g}x" if ratio < 1000 else f"{ratio:.0f}x" for ratio in ratios.values()],
        padding=3,
        fontsize="small",
    )
    ax.set(
        xscale="log",
        xlim=(1, 3 * max(ratios.values())),
        ylim=(len(jobs) - 0.4, -0.6),
        xlabel="Times faster than the peer",
    )
    ax.tick_params(axis="y", labelsize="small")
    ax.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"some of: {', '.join(JOBS)}")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--size", type=float, default=1.0, help="scales the rows of made-up tables")
    parser.add_argument("--data", help="a folder with letter.csv, mushroom.csv and diabetes.csv")
    parser.add_argument("--chart", help="write the ratios to this picture")
    options = parser.parse_args()
    # These slow the peers' NumPy. Each job runs in a new process, which will not see them.
    for variable in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):
        os.environ.pop(variable, None)
    print(
        f"seed {options.seed}, size {options.size:g}, {os.cpu_count()} cores, {pf.vector_level()}\n"
    )
    print("| Job | Peer | Ours | Peer's | Ratio | Bar | Goal | Extra MB |\n" + "|---" * 8 + "|")
    ratios, all_agree = {}, True
    for name in options.jobs or JOBS:
        job, setting = JOBS[name], Setting(options.seed, options.size, options.data)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            try:
                ours, peer, memory, agree = process.submit(measure, name, setting).result()
            except (ImportError, FileNotFoundError, subprocess.CalledProcessError) as error:
                print(f"skipped {name}: {error}", file=sys.stderr)
                continue
        ratios[name], all_agree = peer / ours, all_agree and agree
        ratio = f"{peer / ours:.1f}x" + ("" if agree else " ANSWERS DIFFER")
        targets = " | ".join(f"{target}x" if target else "" for target in (job.bar, job.goal))
        cells = job.title, job.peer, duration(ours), duration(peer), ratio, targets, f"{memory:.0f}"
        print(f"| {' | '.join(cells)} |", flush=True)
    if options.chart:
        draw(ratios, options.chart)
    return 0 if all_agree else 1


if __name__ == "__main__":
    sys.exit(main())
