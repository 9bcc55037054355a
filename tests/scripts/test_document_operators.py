import runpy

from requirements import ROOT


def test_the_page_of_operators_is_fresh():
    script = runpy.run_path(str(ROOT / "scripts" / "document_operators.py"))
    assert script["PAGE"].read_text() == script["page"](), "run `make generate`"
