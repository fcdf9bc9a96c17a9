import re
from pathlib import Path

from synthetic import class_folders


def test_the_examples_of_the_python_page_run(tmp_path, monkeypatch):
    page = (Path(__file__).parents[1] / "docs/python.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    class_folders(tmp_path / "photos")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert names["model"].predict(names["paths"][0]).tolist() == ["class0"]
    assert names["search"].best_score_ > 0.9 and len(set(names["words"])) == 8
