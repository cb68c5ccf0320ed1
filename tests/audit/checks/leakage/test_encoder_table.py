"""The table that feature code is run on."""

import pytest

import audit
from tests.campaign.encoders import sales
from tests.support.commands import run


@pytest.mark.parametrize("column", ["customer", "split", "sold"])
def test_names_that_match_only_after_trimming_are_refused(column):
    frame = sales(0, 200, 10).assign(
        customer=[f"c{at // 2}" for at in range(200)], split=["train", "test"] * 100
    )
    frame = frame.astype({"sold": str})
    frame.loc[199, column] += " "
    with pytest.raises(audit.UsageError, match="and 199 match only after trimming"):
        audit.check_encoder(
            lambda rows: rows[["price"]], frame, target="sold", holdout="split=test", groups="customer"
        )


def test_the_command_reads_a_spreadsheets_file_as_a_clean_one(tmp_path):
    frame = sales(0, 200, 10).assign(note="St. Ives")
    (tmp_path / "train.csv").write_text(f"Sales;;\n\n{frame.to_csv(sep=';', decimal=',', index=False)}")
    code = f"def build(f):\n    assert [*f.price] == {frame['price'].tolist()}\n    return f[['price']]"
    (tmp_path / "features.py").write_text(code)
    assert (
        run("audit", "encoder", "features.py:build", "train.csv", "--target", "sold", cwd=tmp_path).returncode
        == 0
    )
