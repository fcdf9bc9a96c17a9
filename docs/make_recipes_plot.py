"""Draw pictures/recipes.png from the rows of benchmarks.md: python docs/make_recipes_plot.py"""

import re
from collections import defaultdict
from pathlib import Path

from matplotlib.figure import Figure

DOCS = Path(__file__).parent
ROW = re.compile(
    r"^\| (\w+), (?:`|(?=default))([\w =]*\w)[^|]*\| ([\d.]+) s \| (?:`(\w+)` ([\d.]+) s)? ?\|[^|]*\|(.*)",
    re.M,
)
TITLES = {
    "grocery": "Groceries",
    "aerial": "Aerial pictures",
    "scene15": "Scene-15",
    "caltech101": "Caltech-101",
}
RECIPES = ("fast", "default", "fisher", "texture", "accurate")

# By data set and by series: each point's seconds and accuracy under its name.
points: dict[str, dict[str, dict[str, tuple[float, float]]]] = defaultdict(lambda: defaultdict(dict))
for data, name, seconds, peer, peer_seconds, notes in ROW.findall(
    (DOCS / "benchmarks.md").read_text("utf-8")
):
    scores = {own: float(score) for own, score in re.findall(r"(\w+) ([\d.]+)%", notes)}
    if name.startswith("tune") or name in RECIPES:
        series = "recipes" if name in RECIPES else "bovw tune"
        points[data][series][name] = float(seconds), scores.get("svm") or scores["ridge"]
    if peer and "peer" in scores:
        points[data]["peers"][peer] = float(peer_seconds), scores["peer"]

figure = Figure(figsize=(9, 6.5), layout="constrained")
for axes, (data, title) in zip(figure.subplots(2, 2).ravel(), TITLES.items(), strict=True):
    for series, marker in (("recipes", "o"), ("bovw tune", "D-"), ("peers", "s")):
        own = points[data][series]
        axes.plot(*zip(*own.values(), strict=True), marker, label=series)
        for name, point in own.items() if series != "bovw tune" else ():
            left = name in ("fast", "fisher")  # They lie close to the default.
            style = {"xytext": (-6 if left else 6, 0), "ha": "right" if left else "left", "va": "center"}
            if name == "accurate":
                style = {"xytext": (0, -12) if data != "caltech101" else (0, 6), "ha": "center"}
            axes.annotate(name, point, textcoords="offset points", fontsize=9, **style)
    axes.set(title=title, xscale="log", xlim=(1, 1000))
    axes.margins(y=0.13)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
axes.legend(loc="upper left")
figure.supxlabel("Whole run on two cores (s)", fontsize=11)
figure.supylabel("Balanced accuracy (%)", fontsize=11)
figure.savefig(DOCS / "pictures/recipes.png", dpi=100)
