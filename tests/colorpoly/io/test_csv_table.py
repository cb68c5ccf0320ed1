"""The one CSV reader gives a clean file's table, or names the line and the cause."""

import io

import numpy as np
import pandas as pd
import pytest

from colorpoly.io.cells import MISSING_SPELLINGS
from colorpoly.io.csv_table import CsvTable
from colorpoly.io.errors import Unreadable
from colorpoly.io.frames import read_frame

CLEAN = "town,area,visits\nSt. Ives,0.5,1957\nOslo,1200.25,\nRome,-2,12\n"


def read(text):
    return read_frame(text.encode(), ["area"])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        f"Sales by area,,\n\n{CLEAN}\n,,\n,,\n",
        "sep=;\r\ntown;area;visits\r\nSt. Ives;0,5;1.957\r\nOslo;1.200,25;\r\nRome;-2;12\r\n",
        "town\tarea\tvisits\nSt. Ives\t0,5\t1.957\nOslo\t1\u202f200,25\tNA\nRome\t\u22122\t12\n",
        'town,area,visits\nSt. Ives,0.5,"1,957"\nOslo,"1,200.25",n/a\nRome,-2,12\n',
        "town|area|visits\nSt. Ives|0.5|1'957\nOslo|1'200.25| \nRome|-2|12\n",
        *(CLEAN.replace(",\n", f",{spelling}\n") for spelling in MISSING_SPELLINGS),
    ],
)
def test_a_file_as_people_save_it_gives_the_clean_table(text):
    pd.testing.assert_frame_equal(read(text), pd.read_csv(io.StringIO(CLEAN)))


def test_whole_numbers_with_separators_stay_whole():
    assert read('area,y\n"1,957,000",1\n12,0\n')["area"].dtype == np.int64


def test_the_missing_spellings_are_those_of_pandas():
    assert {*MISSING_SPELLINGS} == pd._libs.parsers.STR_NA_VALUES


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("area;y\n12;0\n1.957;1\n", "line 3, under area, whose point could be"),
        ('area,y\n"1,957",1\n', "line 2, under area, whose comma could be"),
        ('area,y\n1.957,"0,5"\n', "line 2, under area, whose point could be"),
        (f"{CLEAN}Total,1198.75,1969\n", "total on line 5"),
        ("id,area\n" + "x,2.5\n" * 12 + "Yhteens\u00e4,30\n", "total on line 14"),
        (CLEAN * 2, "header again on line 5"),
        (f"\ufeff{CLEAN}" * 2, "header again on line 5"),
        ("area,y\nm2,EUR\n" + "1,2\n" * 12, "text above its numbers on line 2"),
        (
            CLEAN.replace("St.", '"St.').replace("Rome", 'Rome"'),
            "quotation mark on line 2 that joins it to line 4",
        ),
        (f"{CLEAN}Source: secret\n", "1 cells on line 5"),
        (CLEAN.replace("-2", "#DIV/0!"), "error on line 4, under area"),
        (CLEAN.replace("Oslo", '"Oslo'), "quotation mark out of place, in the row that starts on line 3"),
    ],
)
def test_what_could_be_misread_is_refused_by_line_and_cause(text, said):
    with pytest.raises(Unreadable, match=said) as refusal:
        read(text)
    assert "secret" not in str(refusal.value)


def test_a_point_is_a_decimal_point_where_nothing_speaks_against_it():
    for delimiter in ",\t|":
        assert read(f"area{delimiter}y\n1.957{delimiter}1\n")["area"].tolist() == [1.957]


def test_ordinary_last_rows_are_not_taken_for_totals():
    random = np.random.default_rng(0)
    for rows in range(2, 60):
        frame = pd.DataFrame(random.integers(-2, 3, (rows, 8))).assign(area=random.lognormal(0, 2, rows))
        assert len(read(frame.assign(brand="Total").to_csv(index=False))) == rows


def test_long_cells_and_long_ids_are_kept_whole():
    frame = read(f"area,note,id\n1,{'x' * 200_000},{2**60 + 1}\n2,,\n")
    assert (len(frame["note"][0]), frame["id"][0]) == (200_000, 2**60 + 1)


def test_the_short_cut_for_plain_files_changes_no_outcome(monkeypatch):
    def outcome(text):
        try:
            return read(text).to_csv()
        except Unreadable as error:
            return str(error)

    random, texts = np.random.default_rng(0), []
    pieces = [
        ",",
        '"',
        "\n",
        "\r",
        " ",
        '""',
        '"a,b"',
        ",,\n",
        '"x",1,2\n',
        "town,area,visits\n",
        '"town","area",visits\n',
    ]
    for base in (CLEAN, CLEAN.replace("Oslo", '"Oslo, N"').replace("12", '"12"'), CLEAN.replace(",", "|")):
        for _ in range(250):
            text = base
            for at in random.choice([len(base), 17, *random.integers(17, len(base), 2)], random.integers(3)):
                text = text[:at] + random.choice(pieces) + text[at + random.integers(2) :]
            texts.append(text)
    plain, taken = CsvTable._lines_if_plain, []
    monkeypatch.setattr(CsvTable, "_lines_if_plain", lambda table: taken.append(plain(table)) or taken[-1])
    quickly = list(map(outcome, texts))
    monkeypatch.setattr(CsvTable, "_lines_if_plain", lambda _: [])
    assert quickly == list(map(outcome, texts))
    assert 100 < sum(map(bool, taken)) < len(texts) - 100
