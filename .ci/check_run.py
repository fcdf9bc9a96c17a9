"""Check a run on the demo, and its model's labels for all the demo's images: check_run.py RUN LABELS.csv"""

import csv
import json
import sys
from pathlib import Path

run, labels = map(Path, sys.argv[1:])
accuracy = json.loads((run / "result.json").read_text())["classifiers"]["svm"]["accuracy"]
assert accuracy > 0.8, accuracy
assert "<html" in (run / "report.html").read_text()
rows = list(csv.DictReader(labels.read_text().splitlines()))
assert sum(row["label"] == Path(row["path"]).parent.name for row in rows) > 0.8 * len(rows) > 0
