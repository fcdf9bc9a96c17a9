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
    for series, style in (("recipes", "o"), ("bovw tune", "D-"), ("peers", "s")):
        own = points[data][series]
        axes.plot(*zip(*own.values(), strict=True), style, label=series)
        for name, point in own.items() if series != "bovw tune" else ():
            above = name in ("default", "fisher")
            offset = (0, 6 if above else -12)
            axes.annotate(name, point, xytext=offset, textcoords="offset points", ha="center", fontsize=9)
    axes.set(title=title, xscale="log", xlim=(1.3, 1500))
    axes.margins(y=0.13)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.grid(alpha=0.3)
axes.legend(loc="lower right")
figure.supxlabel("Whole run on two cores (s)", fontsize=11)
figure.supylabel("Balanced accuracy (%)", fontsize=11)
figure.savefig(DOCS / "pictures/recipes.png", dpi=100)
