"""Drives pick and label, answering from the true labels. DATA holds train/CLASS/ and, for train to score on, test/CLASS/.

Usage: picks.py tables DATA COUNT FOLDER   writes picked-SEED.csv and random-SEED.csv, to train on
       picks.py suspects DATA              makes 50 of 1,000 labels wrong, and counts them among the first 50 suspects
       picks.py answers DATA COUNT         times the page's reply to each label
"""

import csv
import json
import random
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

SEEDS = range(5)


def truth(file: str) -> str:
    return Path(file).parent.name


def drawn(data: str, count: int, seed: int) -> list[dict[str, str]]:
    files = sorted(str(file) for file in Path(data).resolve().glob("train/*/*"))
    return [{"file": file, "label": truth(file)} for file in random.Random(seed).sample(files, count)]


def write(table: Path, rows: list[dict[str, str]]) -> None:
    with table.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def command(verb: str, data: str, table: Path, seed: int) -> list[str]:
    return ["wtaonnx", verb, "--data", data, "--ignore-labels", "--out", str(table), "--seed", str(seed), "--quiet"]


def tables(data: str, count: str, folder: str) -> None:
    Path(folder).mkdir(parents=True, exist_ok=True)
    for seed in SEEDS:
        table = Path(folder, f"picked-{seed}.csv")
        table.unlink(missing_ok=True)
        subprocess.run([*command("pick", data, table, seed), "--count", count], check=True, capture_output=True)
        rows = [row | {"label": truth(row["file"])} for row in csv.DictReader(table.read_text().splitlines())]
        write(table, rows)
        write(Path(folder, f"random-{seed}.csv"), drawn(data, int(count), seed))
        print(f"{table}: {len({row['label'] for row in rows})} classes", flush=True)


def ask(url: str, action: dict[str, Any] | None = None) -> Any:
    connection = HTTPConnection(urlsplit(url).netloc)
    connection.request("POST" if action else "GET", urlsplit(url).path, json.dumps(action) if action else None)
    return json.load(connection.getresponse())


@contextmanager
def page(data: str, rows: list[dict[str, str]], seed: int) -> Iterator[str]:
    """Yield the address of a page that is ready, on a table of the rows."""
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "labels.csv")
        if rows:
            write(table, rows)
        with subprocess.Popen([*command("label", data, table, seed), "--no-browser"], stdout=subprocess.PIPE, text=True) as process:
            try:
                assert process.stdout
                url = process.stdout.readline().strip()
                while not ask(url + "state")["view"]:
                    time.sleep(0.2)
                yield url
            finally:
                process.terminate()


def suspects(data: str) -> None:
    for seed in SEEDS:
        rows, chance = drawn(data, 1000, seed), random.Random(seed)
        classes = {row["label"] for row in rows}
        for row in chance.sample(rows, 50):
            row["label"] = chance.choice(sorted(classes - {row["label"]}))
        with page(data, rows, seed) as url:
            first = ask(url + "labels/suspects")[:50]
        print(f"seed {seed}: {sum(s['label'] != truth(s['file']) for s in first)} of the first {len(first)} are wrong", flush=True)


def answers(data: str, count: str) -> None:
    times = []
    with page(data, [], 1) as url:
        view = ask(url + "state")["view"]
        for _ in range(int(count)):
            time.sleep(0.5)  # a quick person
            start = time.perf_counter()
            view = ask(url + "actions/label", {"sample": view["card"]["sample"], "class": truth(view["card"]["file"])})["view"]
            times.append(1000 * (time.perf_counter() - start))
    print(f"{view['samples']} samples: median {statistics.median(times):.0f} ms,",
          f"95% within {statistics.quantiles(times, n=20)[-1]:.0f} ms, longest {max(times):.0f} ms")


if __name__ == "__main__":
    jobs: dict[str, Any] = {"tables": tables, "suspects": suspects, "answers": answers}
    jobs[sys.argv[1]](*sys.argv[2:])
