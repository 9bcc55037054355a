import runpy

from requirements import ROOT


def test_the_chart_and_the_readme_have_the_benchmarks_figures():
    script = runpy.run_path(str(ROOT / "scripts" / "headlines.py"))
    assert script["CHART"].read_text("utf-8") == script["chart"](), "run `make generate`"
    assert script["table"]() in script["README"].read_text("utf-8"), "run `make generate`"
