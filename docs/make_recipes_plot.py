"""Draw pictures/recipes.png from the Scene-15 rows of benchmarks.md: python docs/make_recipes_plot.py"""

import re
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent
ROW = re.compile(
    r"^\| scene15, `?(\w+)[^|]*\| ([\d.]+) s \| (?:(`\w+`) ([\d.]+) s)? ?\|"
    r".*svm ([\d.]+)%(?:, ridge [\d.]+%)?(?:, peer ([\d.]+)%)?",
    re.M,
)
SHOWN = ("fast", "default", "fisher", "accurate", "texture", "combined", "sift", "opencv_sift", "filter_bank")

ours, peers = {}, {}
for name, seconds, peer, peer_seconds, accuracy, peer_accuracy in ROW.findall(
    (DOCS / "benchmarks.md").read_text("utf-8")
):
    if name in SHOWN:
        ours[name] = float(seconds), float(accuracy)
    if peer:
        peers[f"{peer.strip('`')} peer"] = float(peer_seconds), float(peer_accuracy)

figure = Figure(figsize=(7.5, 4.2), layout="constrained")
axes = figure.subplots()
for points, label, style in ((ours, "bovw", "o"), (peers, "VLFeat, faiss and scikit-learn", "s")):
    axes.plot(*zip(*points.values(), strict=True), style, label=label)
    for name, point in points.items():
        axes.annotate(
            name, point, xytext=(0, -13 if name == "fast" else 6), textcoords="offset points", ha="center"
        )
axes.set(
    xscale="log",
    xlim=(3, 2000),
    xlabel="Whole run on two cores (s)",
    ylabel="Balanced accuracy on Scene-15 (%)",
)
axes.margins(y=0.1)
axes.xaxis.set_major_formatter("{x:g}")
axes.grid(alpha=0.3)
axes.legend(loc="lower right")
figure.savefig(DOCS / "pictures/recipes.png", dpi=110)
