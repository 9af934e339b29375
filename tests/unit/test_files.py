"""Files as people and spreadsheets save them."""

import bz2
import gzip
import lzma

import pytest

from upstander.errors import UpstanderError
from upstander.files.lines import MAX_LINE_CHARS
from upstander.files.rows import BadRow, InputFile, Row, read_rows

CSV = 'id,text\n1,"Hello, ""José"""\n2,second\n'
JSONL = '{"id": "1", "text": "Hello, \\"José\\""}\n{"id": "2", "text": "second"}\n'
FIELDS = [{"id": "1", "text": 'Hello, "José"'}, {"id": "2", "text": "second"}]


@pytest.fixture
def read(tmp_path):
    def rows_of(content, name="posts.csv", **said):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return list(read_rows(InputFile(path, **said)))

    return rows_of


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", CSV),
        ("a.csv", CSV.replace("\n", "\r\n").encode("utf-8-sig")),
        ("a.csv", CSV.replace("\n", "\r")),
        ("a.csv", 'sep=;\n ID ;Comment\n1;"Hello, ""José"""\n;\n\n2;second;\n'),
        ("a.csv", f"Exported posts,\n\n{CSV}"),
        ("a.csv", 'id,text\n1.0,"Hello, ""José"""\nid,text\n2.0,second'),
        ("a.txt", 'id\tText\n1\t"Hello, ""José"""\n2\tsecond\n'.encode("utf-16")),
        ("a.tsv", 'id\ttext\n1\tHello, "José"\n2\tsecond\n'),
        ("a.csv.gz", gzip.compress(CSV.encode())),
        ("a.bz2", bz2.compress(CSV.encode())),
        ("a.jsonl.xz", lzma.compress(JSONL.encode())),
        ("no-suffix", gzip.compress(f"\n{JSONL}\n".encode("utf-8-sig"))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_form_gives_the_same_rows(read, name, content):
    assert [row.fields for row in read(content, name)] == FIELDS


def test_two_names_are_not_taken_for_one(read):
    assert read("tweet\ttext\n7\thello\n", "a.tsv") == [Row(2, {"text": "hello"})]


def test_plain_text_is_one_post_a_line(read):
    rows = read('Comment, please\n\n"quoted\n{braces}\n', "a.txt")
    assert rows == [
        Row(n, {"text": t}) for n, t in [(1, "Comment, please"), (3, '"quoted'), (4, "{braces}")]
    ]


def test_a_cell_may_span_lines_and_a_single_column_needs_no_quotes(read):
    assert read('text\n"one\ntwo"\nwell, three\n') == [
        Row(2, {"text": "one\ntwo"}),
        Row(4, {"text": "well, three"}),
    ]


def test_quotes_in_two_rows_of_an_unquoted_tsv_do_not_merge_them(read):
    rows = read('id\ttext\n1\t"so he said\n2\tplain\n3\tthe end"\n', "a.tsv")
    assert [row.fields["text"] for row in rows] == ['"so he said', "plain", 'the end"']


def test_an_id_that_a_spreadsheet_rounded_is_dropped(read):
    assert read("id,text\n5.74949E+17,hi\n")[0].fields["id"] == ""


@pytest.mark.parametrize(
    ("name", "bad", "cause"),
    [
        ("a.csv", b'2,"never, closed', "a quote is not closed"),
        ("a.csv", b"2,one,two", "3 cells under 2 columns"),
        ("a.csv", "2,café".encode("cp1252"), "--encoding cp1252"),
        ("a.csv", b"2," + b"x" * MAX_LINE_CHARS, "longer than"),
        ("a.jsonl", b'{"text": "cut', "not valid JSON"),
        ("a.jsonl", b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_row_is_named_and_costs_no_other(read, name, bad, cause):
    before, after = (b"id,text\n1,a\n", b'\n3,b\n4,"c"\n')
    if name == "a.jsonl":
        before, after = b'\n{"text": "a"}\n', b'\n{"text": "b"}\n{"text": "c"}\n'
    first, rejected, *rest = read(before + bad + after, name)
    assert isinstance(rejected, BadRow)
    assert (rejected.line, cause in rejected.cause) == (3, True)
    assert [row.fields["text"] for row in (first, *rest)] == ["a", "b", "c"]


def test_a_named_encoding_and_column_are_used(read):
    content = "text,Words\nno,café\n".encode("cp1252")
    assert read(content, encoding="cp1252", columns={"text": "words"})[0].fields == {"text": "café"}


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "kind,words\ncomment,hello\nlike,\n", "no text column"),
        ("a.json", '[\n{"text": "a"}\n]', "one JSON document"),
        ("a.zst", b"\x28\xb5\x2f\xfd" + b"damaged" * 9, "cannot read"),
        ("a.xlsx", b"PK\x03\x04rest", "save it as CSV"),
        ("a.csv.gz", gzip.compress(CSV.encode() * 9999)[:-20], "cannot read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_cannot_be_understood_is_refused_with_the_cause(read, name, content, cause):
    with pytest.raises(UpstanderError, match=cause):
        read(content, name)
