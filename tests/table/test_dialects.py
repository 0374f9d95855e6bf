"""Random tables in random dialects come back equal, or are refused by their cause."""

import csv
import io

import numpy as np
import pandas as pd

import whyfore as wf
from whyfore.table.delimited import delimited_chunks

LABELS = {
    "utf-8": ["north", "Köln", "서울", "β ≥ two"],
    "utf-8-sig": ["north", "Köln", "Москва"],
    "utf-16": ["north", "서울", "São Paulo"],
    "cp1252": ["north", "Zürich", "Besançon"],
    "cp1251": ["север", "Москва", "Казань"],
    "cp949": ["서울특별시", "부산", "대전"],
}
AWKWARD = ["one, two", "a;b c", 'the "best"', "two\nlines", "tab\there", '12" pipe', "this|that"]


def random_case(rng):
    """The table, the file's bytes and its decimal mark."""

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    rows, encoding, decimal = pick(3, 8, 30, 150), pick(*LABELS), pick(".", ",")
    separator, word = pick(*",;\t|"), pick("", "", "NA", "n/a", "#N/A", "#NV", "NULL", ".")
    group = pick("", "", " ", "'", "," if decimal == "." else ".")
    marks = str.maketrans({".": decimal, ",": group})
    table, written = {}, {}
    for at in range(rng.integers(2, 7)):
        name = pick("dose", "Income per year", "score (raw)", "x") + f" {at}"
        if at and rng.random() < 0.35:
            labels = LABELS[encoding] + [pick(*AWKWARD)] * pick(0, 1)
            values = text = [pick(*labels) for _ in range(rows)]
        else:
            places, size = pick(0, 0, 1, 2, 3), pick(10, 300, 5000, 3e6)
            values = (size * rng.normal(pick(0, 3), 1, rows)).round(places).tolist()
            text = [f"{value:,.{places}f}".translate(marks) for value in values]
        absent = rng.random(rows) < (pick(0, 0.2) if at else 0)
        absent[rng.permutation(rows)[:2]] = False
        table[name] = [None if gone else value for gone, value in zip(absent, values)]
        written[name] = [word if gone else cell for gone, cell in zip(absent, text)]
    padding = [""] * (len(table) - 1) * pick(0, 1)
    above = pick([], [], [["Survey of 2024", *padding]], [["Report, draft", *padding], []])
    total = ["Total", *[""] * (len(table) - 1)]
    below = pick([], [], [total], [[], ["Source: our survey", *padding]], [[], []])
    file, quoting = io.StringIO(), pick(csv.QUOTE_MINIMAL, csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    writer = csv.writer(
        file, delimiter=separator, quoting=quoting, lineterminator=pick("\n", "\r\n")
    )
    writer.writerows([*above, list(table), *zip(*written.values()), *below])
    return table, file.getvalue().encode(encoding), decimal


def outcome(seed, path):
    table, content, decimal = random_case(np.random.default_rng(seed))
    path.write_bytes(content)
    # Few rows may hold a 9 or a 99 that stands apart, which is another test's matter.
    options = {
        "missing_codes": dict.fromkeys([n for n in table if str not in map(type, table[n])], ())
    }
    try:
        frame, how = wf.read_table(path, **options).frame, "read"
    except wf.WhyforeError as refusal:
        assert "set `decimal`" in str(refusal), seed
        frame, how = wf.read_table(path, decimal=decimal, **options).frame, "refused"
    frame = frame.astype(object)
    assert frame.where(frame.notna(), None).to_dict("list") == table, seed
    return how


def test_a_random_dialect_gives_the_table_or_asks_for_its_decimal_mark(tmp_path):
    outcomes = [outcome(seed, tmp_path / "a.csv") for seed in range(300)]
    assert outcomes.count("read") > 260


def test_chunks_hold_every_row_once(tmp_path):
    notes = ["plain", "two\nlines", 'a "b"', "plain"] * 1500
    frame = pd.DataFrame({"n": range(6000), "note": notes})
    (tmp_path / "a.csv").write_text("Title\n" + frame.to_csv(index=False) + "Total,\n")
    chunks = [chunk.frame for chunk in delimited_chunks(tmp_path / "a.csv", 500)]
    assert len(chunks) > 8
    whole = pd.concat([chunk.astype(str) for chunk in chunks])
    assert whole.to_dict("list") == frame.astype(str).to_dict("list")


def test_a_late_row_that_belies_the_first_is_read_with_them(tmp_path, monkeypatch):
    monkeypatch.setattr("whyfore.table.delimited._PIECE_BYTES", 2000)
    rows = "pay;n\r\n" + "996;1,5\r\n\r\n" * 1000
    (tmp_path / "a.csv").write_bytes(f"{rows}9.930;NA\r\nTotal;\r\n".encode())
    table = wf.read_table(tmp_path / "a.csv")
    assert table.frame["pay"].tolist() == [996] * 1000 + [9930]
    assert any("line 2003" in note for note in table.notes)


def test_a_formula_that_only_keeps_text_is_its_text(tmp_path):
    rows = "".join(f'="00{at}","=""{at}.5""","a,=""b"",c{at % 2}"\n' for at in range(9))
    (path := tmp_path / "export.csv").write_text('="zip",x,remark\n' + rows)
    frame = wf.read_table(path, types={"zip": "nominal"}).frame
    assert frame.iloc[1].to_dict() == {"zip": "001", "x": 1.5, "remark": 'a,="b",c1'}
