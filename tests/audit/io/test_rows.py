import bz2
import gzip
import io
import itertools
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest

from audit.errors import Unreadable
from audit.io.rows import Columns, read_rows

NAMES = ["a", "b_c"]
COLUMNS = Columns(NAMES, spell=lambda heading: heading.replace(" ", "_"))


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def zipped(**files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


CLEAN = b"a,b_c\n0.5,\n-2,1000\n"
FRAME = pd.DataFrame({"b c": [None, 1000], "id": ["x", "y"], "a": [0.5, -2]}, index=[7, 7])


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        *(library.compress(CLEAN) for library in (gzip, bz2, lzma)),
        zipped(rows=CLEAN),
        FRAME,
        FRAME.convert_dtypes(),
        FRAME.astype(object),
        FRAME.convert_dtypes(dtype_backend="pyarrow"),
        FRAME.to_parquet(),
        FRAME[["a", "b c"]].to_numpy(object),
        b'a,b_c,note\n0.5,,"two\nlines"\n \n-2,1000,\n',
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
    ids=itertools.count(),
)
def test_rows_as_people_save_them(content):
    assert np.array_equal(read_rows(content, COLUMNS).numbers, [[0.5, np.nan], [-2, 1000]], equal_nan=True)


def test_categories_are_read_by_name():
    rows = read_rows(b"a,b_c\nOslo,20.0\nNA,10\nRome,\n", Columns(NAMES, {0: ["NA", "Oslo"], 1: [10, 20]}))
    assert np.array_equal(rows.numbers, [[1, 1], [0, 0], [np.nan, np.nan]], equal_nan=True)
    assert rows.labels == {0: ["Oslo", "NA", "Rome"], 1: [20, 10, None]}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"a,x\n1,2\n", "lacks 1 of the model's columns in its header: b_c"),
        (b"a,b_c,a\n1,2,3\n", "twice"),
        (b"a,B_c,b_C\n1,2,3\n", "twice"),
        (b"a,b_c\n", "no rows"),
        (gzip.compress(CLEAN)[:-9], "cut short"),
        (FRAME.to_parquet()[:-9], "cut short"),
        (zipped(a=CLEAN, b=CLEAN), "save the rows as CSV"),
        (FRAME[:0], "no rows"),
        (FRAME.assign(a=[1, "secret"]), "row 1, under a"),
        (FRAME.assign(a=pd.Timestamp(0)), "row 0, under a"),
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
        read_rows(content, COLUMNS)
    assert "secret" not in str(refusal.value)


def test_categories_as_spreadsheets_spell_them():
    rows = read_rows("a,b_c\nTRUE,Ål\nfalse,x\n".encode(), Columns(NAMES, {0: [False, True], 1: ["x", "Ål"]}))
    assert rows.numbers.tolist() == [[1, 1], [0, 0]]


@pytest.mark.parametrize(
    ("categories", "said"), [({0: ["Oslo"]}, "none of the model's"), (None, "npy of codes")]
)
def test_cells_that_may_be_codes_are_not_read_as_missing_or_as_names(categories, said):
    with pytest.raises(Unreadable, match=said):
        read_rows(b"a,b_c\n0,1\n", Columns(NAMES, categories or {}, [["Oslo"]]))


@pytest.mark.parametrize("spelling", ["Ål ", " Ål", "ål", "A\u030al"])
def test_only_the_exact_name_of_a_category_is_known_as_in_the_walker(spelling):
    rows = read_rows(f"a,b_c\n1,{spelling}\n".encode(), Columns(NAMES, {1: ["Ål"]}))
    assert (rows.labels, rows.unseen(1).tolist()) == ({1: [spelling]}, [True])


def test_every_digit_of_a_csv_is_kept():
    numbers = np.random.default_rng(0).normal(size=(2000, 2)) * 10.0 ** np.array([-30, 7])
    content = pd.DataFrame(numbers, columns=NAMES).to_csv().encode()
    assert np.array_equal(read_rows(content, COLUMNS).numbers, numbers)


def test_a_frame_goes_by_position_only_for_a_model_without_names():
    frame = pd.DataFrame({"x": [1], "y": [0], "z": [2]})
    rows = read_rows(frame, Columns(["Column_0", "Column_1"], by_position=True), "y")
    assert (rows.numbers.tolist(), rows.target) == ([[1, 2]], [0])


def test_names_that_are_long_integers_keep_every_digit():
    names = [2**60 + 1, 2**60 + 3]
    rows = read_rows(f"a,b_c\n1,{names[1]}\n1,\n1,{names[0]}\n".encode(), Columns(NAMES, {1: names}))
    assert rows.labels == {1: [names[1], None, names[0]]}


def test_the_target_and_numeric_names_follow_the_files_decimal_mark():
    rows = read_rows(b"a;b_c;y\n0,5;2.007;1.957\n", Columns(NAMES, {1: [2007]}), "y")
    assert (rows.labels, rows.target) == ({1: [2007]}, ["1957"])
