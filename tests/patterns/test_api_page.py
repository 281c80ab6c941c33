import pattern_api

from orpheus.parameters import Gadget


def test_the_page_is_what_the_docstrings_say():
    assert pattern_api.PAGE.read_text() == pattern_api.page(), "run python tests/pattern_api.py"


def test_no_step_and_nothing_of_a_gadget_is_left_undescribed():
    assert all(text for _, text in pattern_api.steps())
    described = {shown.partition("(")[0] for shown, _ in pattern_api.members(Gadget)}
    assert described == {name for name in dir(Gadget) if name[0] != "_"} - set(dir(tuple))
