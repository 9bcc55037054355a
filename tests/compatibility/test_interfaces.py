import pytest
from interfaces import FACTS, recorded


@pytest.mark.parametrize("kind", FACTS)
def test_what_was_released_is_still_there(kind):
    assert sorted(recorded(kind) - set(FACTS[kind]())) == []


@pytest.mark.parametrize("kind", FACTS)
def test_what_is_new_is_recorded(kind):
    added = sorted(set(FACTS[kind]()) - recorded(kind))
    assert added == [], "if this is to last for good, run python tests/support/interfaces.py"
