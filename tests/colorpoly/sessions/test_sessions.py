import copy
import gzip
import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from colorpoly.errors import InputError
from colorpoly.features import extract_features
from colorpoly.sessions import parse, parse_sessions, read, read_sessions, select_usable, simulate_rows
from tests.support.machine import ROOT


def as_object(row, encode=json.dumps):
    lists = dict(zip(parse.COLOUR_KEYS, row[8], strict=True), tider_json=row[7])
    return {
        "id": row[0],
        "client_submitted_at": row[1] * 1000 + 999,
        "user_agent": 'Mozilla \\" ' + "[" * 40,
        "valg": row[6],
        "confirmed_gender": "gj".index(row[5]),
        "confirmed_age": row[3],
        "confirmed_mood": row[4],
        **{key: encode(value) for key, value in lists.items()},
    }


def numbers_as(kind, value):
    if isinstance(value, list):
        return [numbers_as(kind, item) for item in value]
    return kind(value) if isinstance(value, int) else value


def lines(rows, end="\n"):
    return "".join(json.dumps(row) + end for row in rows).encode()


WRAPPINGS = {
    "indented with CRLF": lambda rows: json.dumps(rows, indent="\t").replace("\n", "\r\n").encode(),
    "byte order mark": lambda rows: json.dumps(rows).encode("utf-8-sig"),
    "PowerShell's UTF-16": lambda rows: json.dumps(rows).encode("utf-16"),
    "numbers as text": lambda rows: numbers_as(str, rows),
    "numbers as floats": lambda rows: numbers_as(float, rows),
    "other addresses": lambda rows: [[*row[:2], "198.51.100.7", *row[3:]] for row in rows],
    "rows as JSON Lines": lines,
    "objects": lambda rows: [*map(as_object, rows)],
    "objects with lists": lambda rows: [as_object(row, list) for row in rows],
    "objects as JSON Lines": lambda rows: lines(map(as_object, rows), "\r\n\r\n"),
    "wrangler": lambda rows: [{"results": [*map(as_object, rows)], "success": True, "meta": {}}],
    "wrangler, two statements": lambda rows: [
        {"results": [*map(as_object, part)]} for part in (rows[:5], rows[5:])
    ],
}


@pytest.mark.parametrize("count", [1, 9, 12])
@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_every_wrapping_gives_the_same_sessions(rows, saved, wrapping, count):
    rows = rows[:count]
    sessions = read_sessions(saved(WRAPPINGS[wrapping](rows), "save.ligma"))
    assert sessions.digest() == parse_sessions(rows).digest()
    assert sessions.ids == [row[0] for row in rows]
    assert sessions.age.tolist() == [row[3] for row in rows]
    assert sessions.gender.tolist() == [row[5] == "j" for row in rows]
    assert sessions.r2.tolist() == [row[8][2] for row in rows]


def test_the_digest_never_changes():
    cases = json.loads((ROOT / "tests/colorpoly/features/feature-cases.json").read_text())["cases"]
    rows = [*(case["session"] for case in cases), ["å", "", "", 0, 0, "u", "", [], "no data"], None]
    assert parse_sessions(rows).digest() == "3eb3271c934a4d75bc62036d179ee7a7f24b88550914d9a701d5b9d67601e83a"


@pytest.mark.parametrize(
    ("field", "value"),
    [(0, "x"), (1, 1_700_000_000), (3, 67), (4, 1), (5, "u"), (6, "0" * 21), (7, [9] * 21), (8, "no data")],
)
def test_the_digest_covers_every_field_but_the_address(rows, field, value):
    before = parse_sessions(rows).digest()
    rows[3][field] = value
    assert parse_sessions(rows).digest() != before


def replaced(row, path, value):
    if not path:
        return value
    row = copy.copy(row)
    row[path[0]] = replaced(row[path[0]], path[1:], value)
    return row


@pytest.mark.parametrize(
    ("path", "value", "reason"),
    [
        ((), None, parse.NOT_A_SESSION),
        ((), [1, 2], parse.NOT_A_SESSION),
        ((8,), "no data", parse.NO_COLOURS),
        ((8, 0), [[1, 2, 3]] * 256, parse.LONG_SURVEY),
        ((8, 0), [[1, 2, 3]] * 63, parse.BAD_COLOURS),
        *(((8, 0, 0, 0), channel, parse.BAD_COLOURS) for channel in (256, -1, 1.5, True, None, "red")),
        *(((8, at, 0), [1, 2, 3], parse.STRAY_WINNER) for at in (1, 2)),
        ((8, 3), [1, 2, 3], parse.STRAY_WINNER),
        *(((6,), picks, parse.BAD_PICKS) for picks in ("0" * 20, "4" * 21, None)),
        ((6,), int("1" * 21), parse.NUMERIC_PICKS),
        ((7,), [1] * 20, parse.BAD_TIMES),
        *(((7, 2), time, parse.BAD_TIMES) for time in ("nan", 1e300, None)),
        ((5,), "u", "gender is not boy or girl"),
        *(((3,), age, "age is blank or not a whole number") for age in (0, "", 12.5)),
        *(((3,), age, "age is outside 6-68") for age in (5, 69)),
        ((4,), None, "mood is blank or not a whole number"),
        *(((4,), mood, "mood is outside 0-60") for mood in (-1, 61)),
        ((7, 20), 14_999, "finished in under 15 s"),
        ((7, 20), 600_001, "took over 600 s"),
        *(((3,), age, "") for age in (6, 68)),
        *(((4,), mood, "") for mood in (0, 60)),
        *(((7, 20), last, "") for last in (15_000, 600_000)),
        ((7, 5), 0, ""),
        ((6,), "0" * 21, ""),
    ],
)
def test_a_row_keeps_its_place_and_gets_its_reason(rows, path, value, reason):
    rows[4] = replaced(rows[4], path, value)
    selection = select_usable(parse_sessions(rows))
    assert selection.reasons == [""] * 4 + [reason] + [""] * 7
    assert selection.rows.tolist() == [row for row in range(12) if row != 4 or not reason]


def test_of_repeats_the_first_valid_one_is_kept(rows):
    sessions = parse_sessions([replaced(rows[0], (5,), "u"), rows[0], replaced(rows[0], (3,), 50), rows[1]])
    assert select_usable(sessions).rows.tolist() == [1, 3]
    assert select_usable(sessions, keep_repeats=True).rows.tolist() == [1, 2, 3]
    assert select_usable(sessions, min_age=50, max_age=50).rows.tolist() == [2]


def test_non_binary_and_unconfirmed_sessions_can_be_scored_but_not_trained_on(rows):
    sessions = parse_sessions([as_object(rows[0]) | {"confirmed_gender": code} for code in (2, None)])
    assert sessions.scorable.all()
    assert select_usable(sessions).dropped() == {"gender is not boy or girl": 2}


def test_a_time_that_is_not_unix_seconds_is_counted(rows):
    sessions = parse_sessions([replaced(rows[0], (1,), time) for time in (0, None, "2020-03-01", 1.6e12)])
    assert sessions.unreadable_times == 2
    assert parse_sessions([as_object(rows[0]) | {"client_submitted_at": 1_600_000_000}]).unreadable_times == 1
    assert not extract_features(sessions)[:, 438:441].any()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no sessions"),
        (b'[{"results": []}]', "no sessions"),
        (b'{"secret": 1}', "JSON, but not sessions"),
        (b"secret,age\n1,12\n", "not JSON at line 1, column 1"),
        (b'[\n["secret", NaN]]', "line 2, column 12 .JSON has no NaN"),
        (b'[["secret", 1', "cut short"),
        (b'[["secret\xe5"]]', "save it as UTF-8"),
        (gzip.compress(b"[]", mtime=0), "compressed"),
        (b"SQLite format 3\0", "colorpoly dump"),
        pytest.param(b"[" * 1_000_000, "limit of 32", id="deep"),
    ],
)
def test_a_file_that_is_not_sessions_is_refused_without_quoting_it(saved, content, cause):
    path = saved(content)
    with pytest.raises(InputError, match=cause) as refusal:
        read_sessions(path)
    assert "secret" not in str(refusal.value).replace(str(path), "")


def test_the_limits_on_size_and_rows(saved):
    with pytest.raises(InputError, match="limit of 1,000,000"):
        read_sessions(saved(b"[" + b"0," * read.MAX_ROWS + b"0]"))
    with saved(b"").open("r+b") as sparse:
        sparse.truncate(read.MAX_BYTES + 1)
    with pytest.raises(InputError, match="limit of 1,024 MiB"):
        read_sessions(sparse.name)


ORIGINAL = list(simulate_rows(3, seed=5, unusable=0))
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=5,
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    st.sampled_from(sorted(WRAPPINGS)),
    st.floats(0, 1),
    st.integers(0, 3),
    st.binary(max_size=3) | st.sampled_from([b"9", b"-", b"e999", b'"', b"]", b"{", b"\\ud800", b"9" * 5000]),
)
def test_changed_bytes_are_refused_or_change_the_digest_or_change_nothing(
    tmp_path_factory, wrapping, place, cut, added
):
    content = WRAPPINGS[wrapping](ORIGINAL)
    content = content if isinstance(content, bytes) else json.dumps(content).encode()
    at, path = int(place * len(content)), tmp_path_factory.getbasetemp() / "mutated"
    path.write_bytes(content[:at] + added + content[at + cut :])
    try:
        sessions = read_sessions(path)
    except InputError:
        return
    features, original = extract_features(sessions.take(sessions.scorable)), parse_sessions(ORIGINAL)
    assert np.isfinite(features).all()
    if sessions.digest() == original.digest():
        assert np.array_equal(features, extract_features(original))
        assert select_usable(sessions).rows.tolist() == [0, 1, 2]


@settings(max_examples=120, derandomize=True, deadline=None, database=None)
@given(st.booleans(), st.data(), JSON_VALUES)
def test_a_changed_value_touches_only_its_own_row(as_objects, data, value):
    part = row = as_object(ORIGINAL[1], list) if as_objects else ORIGINAL[1]
    path = []
    while isinstance(part, list | dict) and (not path or data.draw(st.booleans())):
        path.append(data.draw(st.sampled_from(list(part) if isinstance(part, dict) else range(len(part)))))
        part = part[path[-1]]
    sessions = parse_sessions([ORIGINAL[0], replaced(row, path, value), ORIGINAL[2]])
    assert sessions.take([0, 2]).digest() == parse_sessions(ORIGINAL[::2]).digest()
    assert {0, 2} <= set(select_usable(sessions).rows)
    assert np.isfinite(extract_features(sessions.take(sessions.scorable))).all()
