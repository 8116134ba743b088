"""Files that a download or a disk has damaged."""

import random

import polars as pl
import pytest
from homes import random_walks

from eigenmart.errors import UserError
from eigenmart.readers import read_prices

BARS = random_walks(["A", "B"], 40).drop("volume").with_columns(pl.col("close").round(4) + 40)
LAYOUTS = {
    "long": BARS,
    "by date": BARS.sort("date"),
    "one symbol": BARS.filter(symbol="A").drop("symbol"),
    "wide": BARS.pivot("symbol", index="date"),
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_last_price_that_was_cut_is_refused_and_a_whole_one_needs_no_line_break(save, layout, encoding):
    text = LAYOUTS[layout].write_csv(float_precision=4)
    path = save(text, encoding=encoding)
    whole = read_prices([path.name], path.parent).bars
    assert read_prices([save(text[:-1], encoding=encoding).name], path.parent).bars.equals(whole)
    for n_cut in (3, 4, 5, 6, 7):
        with pytest.raises(UserError, match=r"stops in the middle of its last line.*end the line with a line break"):
            read_prices([save(text[:-n_cut], encoding=encoding).name], path.parent)


def test_among_round_prices_a_cut_one_shows_by_its_size(save):
    text = "date,close\n2024-01-02,101\n2024-01-03,100.25\n2024-01-04,99"
    path = save(text)
    assert read_prices([path.name], path.parent).bars["close"][-1] == 99
    with pytest.raises(UserError, match="If 9 is the whole price"):
        read_prices([save(text[:-1]).name], path.parent)
    assert read_prices([save(text[:-1] + "\n").name], path.parent).bars["close"][-1] == 9


@pytest.mark.parametrize("compression", ["uncompressed", "zstd"])
def test_a_damaged_parquet_file_is_read_or_named(tmp_path, compression):
    BARS.write_parquet(path := tmp_path / "prices.parquet", compression=compression)
    whole, chance, refusals = path.read_bytes(), random.Random(0), []
    for _ in range(60):
        start = chance.randrange(len(whole))
        path.write_bytes(whole[:start] + chance.randbytes(8) + whole[start + 8 :])
        try:
            read_prices([path.name], tmp_path)
        except UserError as error:
            refusals.append(str(error))
    assert refusals
    assert all("prices.parquet" in refusal for refusal in refusals)
