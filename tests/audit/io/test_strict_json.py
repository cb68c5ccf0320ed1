"""JSON is read as Python reads it, and a repeated key is found wherever it is."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.errors import Unreadable
from audit.io.strict_json import parse_json

TEXT = st.text(':"\\{[a\u00f8\ud800', max_size=4)
VALUES = st.recursive(
    st.floats(allow_nan=False, allow_infinity=False) | st.integers() | TEXT | st.none(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(VALUES, st.sampled_from(["[%s, %s]", '{"x": %s, "y": [[%s]]}', '[[1, 2], {"z": %s}, %s]']))
def test_it_reads_what_python_does_but_no_repeated_key(value, frame):
    sound = frame % (json.dumps(value), '{"a": 1, "b": 2}')
    assert repr(parse_json(sound)) == repr(json.loads(sound))
    with pytest.raises(Unreadable, match="repeats the key 'a'"):
        parse_json(frame % (json.dumps(value), '{"a": 1, "\\u0061": 2}'))
