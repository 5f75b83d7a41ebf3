import bz2
import gzip
import lzma

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from xopen import xopen

from simplexcvx.basics.checks import dense
from simplexcvx.files import text
from simplexcvx.files.dataset import read
from simplexcvx.files.layout import Format
from simplexcvx.files.table import Table

CLEAN = "a,b,kind\n1.5,2,oak\n-3.25,4,é x\n5e-1,6,oak\n"
X, LABELS = [[1.5, 2], [-3.25, 4], [0.5, 6]], ["oak", "é x", "oak"]
FIRST = "kind,a,b\noak,1.5,2\né x,-3.25,4\noak,.5,6\n"


@pytest.fixture
def parse(tmp_path):
    def parse(content, model=None, **form):
        (tmp_path / "f").write_bytes(content if isinstance(content, bytes) else content.encode())
        return read(str(tmp_path / "f"), Format(**form), model, labelled=model is None)

    return parse


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        gzip.compress(CLEAN.encode(), mtime=0),
        *(module.compress(CLEAN.encode()) for module in (bz2, lzma)),
        CLEAN.replace("\n", ',"",""\n', 2) + '"","","","","","",""\n',
        *(CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-32", "cp1252")),
        *(CLEAN.replace(",", separator) for separator in ("\t", ";", "|", " , ")),
        *(CLEAN.replace("\n", ending) for ending in ("\r\n", "\r", "\n\n", "\n,,\n", ",,\n")),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.split("\n", 1)[1],
        CLEAN.replace("-3", "−3"),
        ("\ufeff" + CLEAN).encode("utf-16-be"),
        "Trees,,\n" + CLEAN.split("\n", 1)[1],
        CLEAN.replace("é", "e\u0301"),
        "Trees of 2024\n\n" + CLEAN,
        "Trees,,\nExported,today,\n,,\n" + CLEAN,
        "# a, b and the kind, by tree\n" + CLEAN,
        '"a","b","kind"\n"1,5","2","oak"\n"-3,25","4","é x"\n"0,5","6","oak"',
        ",a,b,kind\n0,1.5,2,oak\n1,-3.25,4,é x\n2,.5,6,oak\n",
        *(CLEAN + blank for blank in ('" "," "," "\n', "\xa0 \n", "\t,\t\t,\n", "\f\n")),
        CLEAN[:-4] + '"oak',
        CLEAN.replace("a,b", "true,false"),
        "400,410,class\n" + CLEAN.split("\n", 1)[1],
    ],
)
def test_a_file_as_people_save_it(content, parse):
    data = parse(content)
    assert_array_equal(data.X, X)
    assert data.y.tolist() == LABELS


@pytest.mark.parametrize("label", ["kind", "first", "1"])
def test_a_label_that_is_first(label, parse):
    data = parse(FIRST, label=label)
    assert_array_equal(data.X, X)
    assert_array_equal(parse("oak,1,2\n", data.layout).X, [[1, 2]])


@pytest.mark.parametrize(
    ("header", "labels"), [("0,1,2,3", "35"), ("1,2,3,kind", "xy"), ("2019,2020,2021,kind", "35")]
)
def test_a_header_of_numbers(header, labels, parse):
    body = "".join(f"{i}.5,7,8,{labels[i % 2]}\n" for i in range(12))
    assert_array_equal(parse(f"{header}\n{body}").X, parse(body).X)
    assert len(parse(body).X) == 12


def test_labels_are_integers_only_if_plainly_so(parse):
    assert parse("1,10\n2,+9\n3,10.0\n").y.tolist() == [10, 9, 10]
    assert parse("1,01\n2,02\n").y.tolist() == ["01", "02"]
    assert parse("1,01\n2,1\n", keep=["last"]).y.tolist() == ["01", "1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b,kind\n", "no rows"),
        (CLEAN.replace("4", ""), r"line 3, column 2 \('b'\): the value is missing"),
        (CLEAN.replace("1.5,2", "?,?"), r"line 2, column 1 \('a'\): '\?' is not"),
        (CLEAN.replace("6", "nan"), "line 4, column 2"),
        (CLEAN.replace("6", "1e999"), "line 4, column 2"),
        (CLEAN.replace("6,oak", "6,"), "line 4, column 3.*label is missing"),
        (CLEAN.replace("2,oak", '2,"oak'), "line 2 spans lines.*Close its quote"),
        ('x class\n"r1" 1.5 a\n"r2" 5.5 b\n', "row names"),
        ("?,x\n1,y\n2,x\n", "line 1, column 1"),
        (CLEAN + CLEAN, "line 5, column 1"),
        ("#DIV/0!,2,5,0\n1,3,6,0\n4,5,7,1\n", "line 1, column 1: '#DIV/0!' is not"),
        ("#a,1\n#b,2\n", "line 1, column 1"),
        (CLEAN + "1,2\n", "line 5 has 2 columns"),
        ("1,2,a,\n" * 600 + "1,2,3,b\n", "line 601 has 4 columns"),
        (CLEAN.replace("2,oak", "2,oak,7"), "line 2 has 4 columns"),
        (CLEAN.replace("6", '"6,5"'), "line 4, column 2.*one mark"),
        (CLEAN.replace("a,b", "a,a"), "no name of its own"),
        ("a;kind\n1,234;x\n12;y\n", "decimals or thousands.*--decimal"),
        ("a,b,c,kind\n1,1,2,3,x\n2,4,5,6,y\n", "line 1 has 4 columns"),
        (FIRST, "column 1.*--label"),
        ("label,a,b\n1,2,3\n2,3,4\n", "looks like it"),
        ("".join(f"{i % 3},id{i}\n" for i in range(30)), "an ID"),
        ("".join(f"{i % 7},{i % 15}.5\n" for i in range(90)), "continuous"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], "compressed file is damaged"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00", "workbook"),
        (CLEAN.replace("3.25", "3\x0025") * 9, "binary"),
        (CLEAN.encode("utf-16")[:-1], "cut short"),
        ((CLEAN + "1,2,é").encode()[:-1], "cut short"),
        (CLEAN.encode("utf-8-sig") + "1,2,é".encode("cp1252"), "mixed with another encoding"),
        ('"x","y"\n1,"a"\n2,NA\n3,"b"\n', "line 3, column 2.*label is missing"),
        ("x,y\n1,TRUE\n2,NA\n3,FALSE\n", "line 3, column 2.*label is missing"),
        ("x,y\n1,a\n2,?\n3,b\n", "line 3, column 2.*label is missing"),
        ("0,1,2\n0.5,7,0\n0.7,8,1\n0.1,9,2\n", "header that numbers the columns"),
        (CLEAN.encode("utf-16-le"), "no byte-order mark"),
        ("400,410,420,grade\n1,2,3,a\n4,5,6,b\n7,8,9,a\n", "line 1 may be a header.*--header"),
        ("x,y\n1,1\n2,1\n5,NA\n8,2\n9,2\n", "line 4, column 2.*label is missing"),
        ("1,1\n2,1\n5,?\n8,2\n9,2\n", "line 3, column 2.*label is missing"),
        ("x,colour,y\n1,red,a\n2,blue,b\n3,red,a\n", "--label.*encode it as numbers.*--ignore"),
        (b"1,2,\x81\n3,4,a\n", "encoding is unknown"),
        ("1 1:1\n2 1000000000000:1\n", "line 2, column 2: index 1000000000000 is above the limit"),
        ("1 1:1\n\n2 1:1 9000000:1\n", "line 3, column 3: index 9000000 is above the limit"),
        ("1 1:1\n2 3:1 2:1\n", "line 2, column 3.*rising"),
        ("1 1:1\n2 1:x\n", "line 2, column 2"),
        ("1 1:1\n2 1:nan\n", "line 2, column 2.*not finite"),
        ("1 1:1\n2 1:1e999\n", "line 2, column 2.*not finite"),
        ("1 qid:7 1:1\nnan qid:7 1:2\n", "line 2, column 1.*numeric label"),
        ("1 1:1\n2 1:1 ٣:1\n", "line 2, column 3.*index:value"),
        ("1 1:1 2:3\n2 1:2,5\n", "line 2, column 2.*decimal point"),
        ("1 1:1_0 # a b\n1 qid 1:2\n", "line 2, column 2.*index:value"),
        ("?,1,a\n" * 600 + "1,2,b\n", "line 1, column 1.*Correct or remove"),
        ("1 1:1\nx 1:2\n", "line 2, column 1.*numeric label"),
        ("1:1 2:2\n", "label is missing"),
        ("1 1:1 2: .5\n", "line 1, column 3.*space after the colon"),
        ("1, 2 1:1\n", "line 1, column 1.*takes one label"),
        ("1,2 1:1\n", "line 1, column 1.*takes one label"),
        ("1.5\t2.5\t1\n5\t\t2.1\t2\n1.1\t2.2\t1\n", "line 2.*doubled tab"),
        ('x y class\n"r1" 1.5 2.5 a\n"r2" 5.5 2.1 b\n', "column 1 may lack a name"),
        ("% a, b, c, d\n@relation r\n@data\n1,2,3,4,a\n5,6,7,8,b\n", "ARFF.*@data"),
        (CLEAN.replace("6", '"1,400.5"'), "line 4, column 2.*thousands separator"),
        ('a,k\n"1,400.5",x\n2.5,y\n', r"thousands separator; the decimal mark here is '.'\.$"),
        (CLEAN.replace("kind\n", "kind\ncm,kg,\n"), "line 2.*units"),
        (CLEAN.replace("kind\n", "kind\ncm,kg\n"), "line 2.*units"),
        (CLEAN.replace("4", "True"), "line 3, column 2.*'True' is not a finite number"),
        (CLEAN.replace("2,oak", "TRUE,oak"), "line 3, column 2.*'4' is not TRUE or FALSE"),
        ("a,kind\nTRUE,x\n,y\nFALSE,y\n", "line 3, column 1.*not TRUE or FALSE"),
        (lzma.compress(CLEAN.encode())[:-9], "compressed file is damaged"),
    ],
)
def test_a_bad_file_names_its_cause(content, message, parse):
    with pytest.raises(ValueError, match=message):
        parse(content)


def test_what_the_user_says_wins(parse):
    assert_array_equal(parse("a;kind\n1,234;x\n12;y\n", decimal=",").X, [[1.234], [12]])
    assert parse("1,2,3\n4,5,6\n7,8,9\n", header=True).layout.inputs.names == ("1", "2")
    assert_array_equal(parse(CLEAN, ignore=["a"]).X, [[2], [4], [6]])


@pytest.mark.parametrize(
    "content",
    ["a,b\n7,8\n", "b,a\n8,7\n", "note,b,kind,a\nhello,8,,7\n", "7,8\n", "7,8,oak\n", "1:7 2:8\n"],
)
def test_new_rows_are_matched_to_the_model(content, parse):
    assert_array_equal(parse(content, parse(CLEAN).layout).X, [[7, 8]])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,,\n1,2,oak\n8,9,oak\n", "line 1, column 2: the value is missing"),
        ("1,7,8\n2,5,9\n", "'8' is none of the model's classes.*--ignore"),
        ("a,c\n7,8\n", r"lacks.*\['b'\]"),
        ("1,2,3,4\n", "needs its 2"),
        ("1 1:7\n", "--index-base"),
    ],
)
def test_new_rows_that_do_not_match(content, message, parse):
    with pytest.raises(ValueError, match=message):
        parse(content, parse(CLEAN).layout)


def test_the_first_libsvm_index_is_never_guessed_again(parse):
    zero, one = parse("1 0:1 2:5\n").layout, parse("+1 1:1 3:5 # note\n-1 2:1\n").layout
    assert_array_equal(dense(parse("2 1:3\n", zero).X), [[0, 3, 0]])
    assert_array_equal(dense(parse("2 1:3\n", one).X), np.array([[3, 0, 0]]))
    with pytest.raises(ValueError, match="index 0 is below 1"):
        parse("2 0:3\n", one)


def test_libsvm_rows_of_a_label_alone(parse):
    assert_array_equal(dense(parse("1\n2\n", parse("1 1:1 2:5\n").layout).X), np.zeros((2, 2)))
    assert parse("1\n" * 60 + "2 3:1\n").X.shape == (61, 3)


def test_a_libsvm_line_of_over_a_megabyte(parse):
    line = " ".join(f"{j}:0.12345" for j in range(1, 100_001))
    assert parse(f"1 {line}\n2 {line}\n").X.shape == (2, 100_000)


@pytest.mark.parametrize("label", ["犬", "β", "ÀÉ", "€"])
def test_utf_8_is_never_taken_for_another_encoding(label, parse):
    for n in range(1, 12):
        assert parse(f"-5.0;-2.0;{label}\n" * n).y.tolist() == [label] * n


def test_zstandard(parse, tmp_path):
    with xopen(tmp_path / "f.zst", "wb", threads=0) as file:
        file.write(CLEAN.encode())
    packed = (tmp_path / "f.zst").read_bytes()
    assert packed.startswith(b"\x28\xb5\x2f\xfd")
    assert (parse(packed).X.tolist(), parse(packed).y.tolist()) == (X, LABELS)
    with pytest.raises(ValueError, match="compressed file is damaged"):
        parse(packed[:-5])


@pytest.mark.parametrize("header", ["", "a,b,kind\n"])
@pytest.mark.parametrize("padding", ["", " ", "\xa0"])
@pytest.mark.parametrize("end", ["", ",,\n"])
@pytest.mark.parametrize(("yes", "no"), [("TRUE", "FALSE"), ("True", "False"), ("true", '"FALSE"')])
def test_truth_values_are_1_and_0(header, padding, end, yes, no, parse):
    data = parse(f"{header}{yes}{padding},{no},x\n{no},{no},y\n{yes},{yes},x\n{end}")
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 0], [0, 0], [1, 1]], ["x", "y", "x"])
    assert parse(f"{header[:3]}\n{no},{yes}\n", data.layout).X.tolist() == [[0, 1]]


def test_a_first_row_with_the_only_true_is_data(parse):
    data = parse("TRUE,0.5,a\n" + "FALSE,1.5,a\nFALSE,2.5,b\n" * 6)
    assert data.X[:2].tolist() == [[1, 0.5], [0, 1.5]]


def test_truth_values_stay_words_in_the_label(parse):
    assert parse("TRUE,TRUE\nFALSE,FALSE\nTRUE,TRUE\n").y.tolist() == ["TRUE", "FALSE", "TRUE"]


def test_a_suffix_is_not_believed(tmp_path):
    (tmp_path / "f.csv.gz").write_text(CLEAN, encoding="utf-8")
    assert_array_equal(read(str(tmp_path / "f.csv.gz"), Format()).X, X)


def test_numbers_are_read_to_the_last_bit(parse):
    numbers = np.random.default_rng(0).normal(size=300) * 10.0 ** np.arange(-20, 10).repeat(10)
    lines = [f"{x!r},{x:.40f},a\n" for x in numbers.tolist()]
    assert_array_equal(parse("".join(lines)).X, np.c_[numbers, numbers])


@pytest.mark.parametrize(("line", "after"), [(4097, 0), (4098, 2)])
@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2", "has 129"),
        ("2,3,4", "has 131"),
        ("2,3,,5", "has 132"),
        ("?,3", "column 129"),
        ("True,3", "column 129"),
    ],
)
def test_a_fault_far_down_the_file(line, after, row, message, parse):
    """At this width, pandas starts a new block on line 4097."""
    ends = ["2,3"] * (line - 1) + [row] + ["2,3"] * after
    with pytest.raises(ValueError, match=f"line {line}.*{message}"):
        parse("\n".join("1," * 128 + end for end in ends), parse("1," * 129 + "3\n").layout)


def test_a_decimal_comma_far_down_the_file(parse):
    assert parse("1;2;a\n" * 700 + "1;2,5;b\n").X[-1].tolist() == [1, 2.5]


def test_a_file_over_the_limit(parse, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 640)
    with pytest.raises(ValueError, match="more than the limit"):
        parse(gzip.compress(b"1,2\n" * 200))
    monkeypatch.setattr(text, "xopen", None)  # a plain one is refused unread
    with pytest.raises(ValueError, match="more than the limit"):
        parse("1,2\n" * 200)


@pytest.mark.parametrize(
    ("content", "message", "cure"),
    [
        ("Id,x,label\n3,0.5,0\n9,0.5,1\n", "column 1.*--ignore Id", {"ignore": ["Id"]}),
        ("x,patientID,label\n3,7,0\n3,8,1\n", "column 2.*--keep patientID", {"ignore": ["2"]}),
        (
            "".join(f"0.5,{7 * i % 12},{i % 2}\n" for i in range(12)),
            "--ignore 2",
            {"ignore": ["2"]},
        ),
        ("1 0:1 1:1 2:0.1\n2 0:2 1:0.1 2:1\n", "precomputed", {"index_base": 0}),
    ],
)
def test_a_column_that_numbers_the_rows_is_refused(content, message, cure, parse):
    with pytest.raises(ValueError, match=message):
        parse(content)
    assert len(parse(content, **cure).y) > 1


@pytest.mark.parametrize(
    "content",
    [
        "acid,valid,label\n3,7,0\n9,8,1\n",
        "refractive index,label\n1.5,0\n1.6,1\n",
        "1 0:1 2:1\n2 0:1 1:1\n",
    ],
)
def test_a_feature_is_not_taken_for_an_id(content, parse):
    assert parse(content).notes == []


@pytest.mark.parametrize(
    "name", ["rowid", "PATIENTID", "ID_code", "row.names", "X", "S.No", "#", "Sample code number"]
)
def test_the_usual_names_of_an_id(name, parse):
    body = "".join(f"{1001 + i + i // 5},0.5,{i % 2}\n" for i in range(12))
    with pytest.raises(ValueError, match="looks like an ID"):
        parse(f"{name},a,y\n{body}", header=True)


def test_an_id_in_new_rows_is_not_taken_for_a_feature(parse):
    layout = parse("0.5,0,0\n0.7,1,1\n").layout
    with pytest.raises(ValueError, match="looks like an ID"):
        parse("".join(f"{301 + i},0.5,{i % 2}\n" for i in range(12)), layout)


@pytest.mark.parametrize("new", ["301,7,8\n302,7,9", "301,7,8,oak", "7,8", "7,8,oak", "7,8,?"])
def test_ignored_columns_are_remembered(new, parse):
    layout = parse("101,6,7,oak\n205,9,9,x\n", ignore=["1"]).layout
    assert_array_equal(parse(new, layout).X[0], [7, 8])
    if new.startswith("301"):
        assert_array_equal(parse(new, layout, ignore=["1"]).X[0], [7, 8])


@pytest.mark.parametrize(
    ("labels", "new"),
    [("aabb", "1,6,1\n2,5,1\n"), ("1122", "1,6,1\n2,5,2\n"), ("1122", "1,6,2\n2,5,7\n")],
)
def test_an_extra_column_that_could_be_either_is_refused(labels, new, parse):
    layout = parse("1,1,5,{}\n2,2,6,{}\n3,5,1,{}\n4,6,2,{}\n".format(*labels), ignore=["1"]).layout
    with pytest.raises(ValueError, match="Pass --label or --ignore"):
        parse(new, layout)
    assert parse(new, layout, ignore=["1"]).X[:, 0].tolist() == [6, 5]
    assert parse(new, layout, label="last").X[:, 0].tolist() == [1, 2]


def test_dropping_columns_of_a_narrower_file_gets_a_note(parse):
    layout = parse("1,2,0.1,1\n2,5,0.2,2\n", ignore=["1", "2"]).layout
    assert "took columns 3 as the features" in parse("7,0.1,1.5\n8,0.2,2.5\n", layout).notes[0]


def test_an_extra_named_column_is_no_label(parse):
    assert parse("id,a,b\n1,7,8\n", parse(CLEAN).layout).y is None


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("before", [0, 409, 30_000])  # after 409 rows, byte 4,096 is in the accent
@pytest.mark.parametrize("end", ["\n", ""])
def test_one_accent_at_the_end(encoding, before, end, parse):
    assert parse(("1.5,2.5,a\n" * before + f"10,2,é{end}").encode(encoding)).y[-1] == "é"


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("name", ["MZ", "PAR1", "ID3", "ARROW1"])
def test_a_header_that_begins_like_a_binary_file(encoding, name, parse):
    assert parse(CLEAN.replace("a", name, 1).encode(encoding)).y.tolist() == LABELS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1251", "koi8_r"])
def test_an_encoding_that_is_guessed_gets_a_note(encoding, parse):
    notes = parse("1,2,кот\n3,4,пёс\n".encode(encoding)).notes
    assert ["as Windows-1252" in note for note in notes] == [True] * ("utf" not in encoding)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_the_end_mark_of_dos(encoding, parse):
    assert parse("1,2,a\r\n3,4,b\r\n\x1a".encode(encoding)).y.tolist() == ["a", "b"]


@pytest.mark.parametrize("padding", ["", "\xa0"])  # padded rows are written anew for pandas
def test_an_empty_cell_between_spaces_keeps_its_place(padding, parse):
    data = parse(f'note x y label w\n"u" −1{padding} 2 3 4\n"" 5 6 7 8\n', ignore=["note", "w"])
    assert (data.X.tolist(), data.y.tolist()) == ([[-1, 2], [5, 6]], [3, 7])


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_label_with_a_terminal_s_colours(encoding, parse):
    red = "\x1b[31mrosé\x1b[0m"
    assert parse(f"1,2,{red}\n3,4,b\n".encode(encoding)).y.tolist() == [red, "b"]


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ('1,2,oak\n3,4,"oak\n5,6,oak\n', 2),
        ('a,b,remark\n\n1,2,"5 inch\n5,6,ok"\n7,8,ok\n', 3),
        ("a,b,remark\n" + "1,2,ok\n" * 600 + '3,4,"\n5,6,"\n', 602),
        ('a,b,"remark\n1,2,ok\n3,4,"ok"\n5,6,ok\n', 1),
        ('"My data\n1,2,oak\n3,4,"oak"\n5,6,oak\n7,8,oak\n', 1),
    ],
)
def test_an_open_quote_swallows_no_row_in_silence(content, line, parse):
    with pytest.raises(ValueError, match=f"line {line} spans lines"):
        parse(content, parse(CLEAN).layout)


def test_an_open_quote_in_a_remark_swallows_no_row(parse):
    with pytest.raises(ValueError, match="line 2 spans lines"):
        parse('x,note\n1,"5 inch\n8,ok\n9,ok\n2,ok\n', parse("x,y\n1,a\n9,b\n").layout)
    with pytest.raises(ValueError, match="line 2 spans lines"):
        parse('x,note,y\n1,"5 inch,a\n8,6 inch",b\n9,ok,b\n2,ok,a\n', ignore=["note"])


def test_a_remark_of_two_lines_is_read(parse):
    layout = parse("1,2,ok,x\n3,4,fine,y\n", ignore=["3"]).layout
    assert_array_equal(parse('1,2,"two\nlines"\n3,4,ok\n', layout).X, [[1, 2], [3, 4]])
    assert not parse('1,2,"ok",x\n3,4,"fine",y\n', ignore=["3"]).notes


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_a_wide_character_at_every_offset(encoding, parse):
    rows = [f"{10**digits},2,🌲犬\n" for digits in range(16)]
    assert set(parse(("1,2,a\n" * 700 + "".join(rows)).encode(encoding)).y) == {"a", "🌲犬"}


def test_a_late_row_in_another_encoding(parse):
    row = "1,2,café,x\n"
    data = parse((row * 30_000).encode() + row.encode("cp1252"), ignore=["3"])
    assert len(data.X) == 30_001 and "as Windows-1252" in data.notes[0]


def test_labels_that_differ_by_a_typographic_minus(parse):
    assert parse("1;−1\n2;-1\n3;1\n").y.tolist() == [-1, -1, 1]


def test_a_label_has_one_spelling(parse):
    assert parse("1,café\n2,cafe\u0301\n3,x\n").y.tolist() == ["café", "café", "x"]
    saved = "".join(f"{x:.18e} {y:.18e}\n" for x, y in [(0.5, 1), (0.7, 10), (0.1, 1)])
    assert parse(saved).y.tolist() == [1, 10, 1]


@pytest.mark.parametrize("padding", ["", "\xa0"])
def test_a_label_keeps_its_typographic_minus(padding, parse):
    data = parse(f"x;y;kind;\n−1,5;2E−1{padding};CD4−;\n;;\n3;-4;CD4-;\n", keep=["kind"])
    assert (data.X.tolist(), data.y.tolist()) == ([[-1.5, 0.2], [3, -4]], ["CD4−", "CD4-"])


def test_pandas_alone_reads_a_typographic_minus(parse, monkeypatch):
    monkeypatch.setattr(Table, "_checked_rows", None)
    assert_array_equal(parse(CLEAN.replace("-", "−")).X, X)


def test_whole_numbers_beyond_64_bits(parse):
    assert parse(f"{10**25},a\n1,b\n").X.tolist() == [[1e25], [1]]


def test_a_typographic_minus_in_libsvm(parse):
    data = parse("−1 1:−2.5\n1 1:3\n")
    assert (data.X.tolist(), data.y.tolist()) == ([[-2.5], [3]], [-1, 1])


def test_a_tiny_file_in_windows_1252(parse):
    assert parse("1,2,é\n3,4,ü\n".encode("cp1252")).y.tolist() == ["é", "ü"]
