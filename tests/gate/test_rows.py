import io

import numpy as np
import pytest

from audit.errors import Unreadable
from audit.files.rows import read_rows

NAMES = ["a", "b_c"]


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        b"a,b_c\n0.5,\n-2,1000\n",
        b"\xef\xbb\xbfa,b_c\r\n0.5,NA\r\n-2,1e3\r\n\r\n",
        b'id,"b c",a\nx,,0.5\n"y,z",1000,-2',
        b"A,B C\n0.5,\n-2,1000\n",
        b"A,a,b_c\n7,0.5,\n7,-2,1000\n",
        b"sep=;\na;b_c\n0,5;\n-2;1000\n",
        b"My rows\n\na\tb_c\n0.5\tnan\n-2\t1000\n",
        b"a, b_c,,\n 0.5, ,,\n-2 ,1000,,\n",
        b"a,b_c\r0.5,\r-2,1000\r",
        npy(np.array([[0.5, np.nan], [-2, 1000]], dtype=np.float32)),
        npy(np.asfortranarray([[0.5, np.nan], [-2, 1000]]).astype(">f8")),
    ],
)
def test_rows_as_people_save_them(content):
    assert np.array_equal(read_rows(content, NAMES, {}).numbers, [[0.5, np.nan], [-2, 1000]], equal_nan=True)


def test_categories_are_read_by_name():
    rows = read_rows(b"a,b_c\nOslo,20.0\nNA,10\nRome,\n", NAMES, {0: ["NA", "Oslo"], 1: [10, 20]})
    assert np.array_equal(rows.numbers, [[1, 1], [0, 0], [np.nan, np.nan]], equal_nan=True)
    assert rows.labels == {0: ["Oslo", "NA", "Rome"], 1: [20, 10, None]}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"a,x\n1,2\n", "lacks 1 of the model's columns in its header: b_c"),
        (b"a,b_c,a\n1,2,3\n", "twice"),
        (b"a,B_c,b_C\n1,2,3\n", "twice"),
        (b"a,b_c\n", "no rows"),
        (b"a,b_c\n1,2\n3\n", "line 3"),
        (b"a,b_c\n1,5,2,5\n", "4 cells on line 2"),
        (b"a,b_c\n1,secret\n", "line 2, under b_c"),
        (b"a;b_c\n1,234;2\n", "line 2, under a"),
        (b"a,b_c\n" + b"1,2\n" * 1_100_000, "limit of 1,000,000"),
        (npy(np.zeros((2, 3))), "takes rows of 2 columns"),
        (npy(np.zeros((2, 2)))[:-1], "cut"),
        (npy(np.array([[None, "secret"]])), "not of numbers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_rows_are_refused_by_place_and_never_by_value(content, said):
    with pytest.raises(Unreadable, match=said) as refusal:
        read_rows(content, NAMES, {})
    assert "secret" not in str(refusal.value)


def test_categories_as_spreadsheets_spell_them():
    rows = read_rows("a,b_c\nTRUE,Ål\nfalse,x\n".encode(), NAMES, {0: [False, True], 1: ["x", "Ål"]})
    assert rows.numbers.tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("categories", "said"), [({0: ["Oslo"]}, "none of the model's"), (None, "npy of codes")]
)
def test_cells_that_may_be_codes_are_not_read_as_missing_or_as_names(categories, said):
    with pytest.raises(Unreadable, match=said):
        read_rows(b"a,b_c\n0,1\n", NAMES, categories)


@pytest.mark.parametrize("spelling", ["Ål ", " Ål", "ål", "A\u030al"])
def test_only_the_exact_name_of_a_category_is_known_as_in_the_walker(spelling):
    rows = read_rows(f"a,b_c\n1,{spelling}\n".encode(), NAMES, {1: ["Ål"]})
    assert (rows.labels, rows.unseen(1).tolist()) == ({1: [spelling]}, [True])
