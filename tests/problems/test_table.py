import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from biasvar import InputError
from biasvar.problems import read_table

CLEAN = "size,price,city,y\n3,1200.5,Zürich,None\n9,-0.25,Oslo,NA\n4,7,Oslo,mild\n"
EXPECTED = pd.DataFrame(
    {"size": [3, 9, 4], "price": [1200.5, -0.25, 7], "city": ["Zürich", "Oslo", "Oslo"]}
)
SEMICOLONS = CLEAN.replace(",", ";")
COMMAS = SEMICOLONS.replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, "y", **options)

    return read


def assert_clean(X, y):
    assert_frame_equal(X, EXPECTED)
    assert list(y) == ["None", "NA", "mild"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("size", '"size"').encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("ü", "u\u0308"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("-", "−").replace("3,", '"3.0",'),
    ],
)
def test_files_as_people_save_them_read_as_the_clean_one(read, content):
    assert_clean(*read(content))


@pytest.mark.parametrize(
    ("content", "given", "message", "mend"),
    [
        (SEMICOLONS, {}, 'Set sep = ";"', {"sep": ";"}),
        (COMMAS, {}, "set sep", {"sep": ";", "decimal": ","}),
        (COMMAS, {"sep": ";"}, "line 2: '1200,5' in column 'price'", {"decimal": ","}),
        (CLEAN.replace("1200.5", '"1,200.5"'), {}, 'thousands = ","', {"thousands": ","}),
        (
            COMMAS.replace("1200", "1\u202f200"),
            {"sep": ";", "decimal": ","},
            'thousands = " "',
            {"thousands": " "},
        ),
        (CLEAN.encode("cp1252"), {}, "cp1252", {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), {}, "utf-16", {"encoding": "utf-16"}),
        ("Title\n\n" + CLEAN, {}, "skiprows = 2", {"skiprows": 2}),
        ("Title,,,\n" + CLEAN, {}, "skiprows = 1", {"skiprows": 1}),
        ("\n" + CLEAN, {}, "skiprows = 1", {"skiprows": 1}),
        (CLEAN + "Source: a survey\n", {}, "line 5: fewer fields", {"skipfooter": 1}),
        (CLEAN + "16,1207.25,,\n", {}, "line 5: this looks like a row of", {"skipfooter": 1}),
        (CLEAN + "5,402,Mean,x\n", {}, "line 5: this looks like a row of", {"skipfooter": 1}),
        (EXPECTED.assign(y=["None", "NA", "mild"]).to_csv(), {}, 'drop = [""]', {"drop": [""]}),
        (
            EXPECTED.assign(y=["None", "NA", "mild"], ID=["a", "b", "c"]).to_csv(index=False),
            {},
            "drop = ['ID']",
            {"drop": "ID"},
        ),
    ],
)
def test_each_refusal_names_the_key_that_mends_it(read, content, given, message, mend):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        read(content, **given)
    assert any(key in str(caught.value) for key in mend)
    assert_clean(*read(content, **given, **mend))


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("x,y\n$5,1\n$6,2\n", {}, "line 2: '$5' in column 'x' is not a number"),
        ("x,y\n5,1\n\n?,2\n", {}, "line 4: '?' in column 'x'"),
        ('t,x,y\n"a\nb",5,1\nc,inf,2\n', {}, "line 4: 'inf'"),
        ("x;y\n1,5;1\n", {"sep": ";", "thousands": ","}, "'1,5' in column 'x'"),
        ("x,y\n5,1\n#DIV/0!,2\n", {}, "na_values = ['#DIV/0!']"),
        ("x,y\n5,1\n6,\n", {}, "line 3: the target 'y' is missing"),
        ("x,y\n5,1\n6,None\n", {}, "categorical = ['y']"),
        ("x,y\n5,yes\n6,Yes\n", {}, "'yes' and 'Yes'"),
        ("x,y\nOslo,1\noslo.,2\n", {}, "line 3: 'Oslo' and 'oslo.' in column 'x'"),
        ("x,y\nNew York,1\nNew\xa0York,2\n", {}, "categorical = ['x']"),
        ('x,y\n5,1\n"6\n7",2\n', {}, "line 3: '6\\n7' in column 'x' is not a number"),
        ("x,y\n0,5,1\n1,6,2\n", {}, "line 2: 3 fields"),
        ('x,t,y\n5,",1\n6,",2\n7,a,3\n', {}, "may hide rows"),
        ('x,t,y\n5,a,1\n6,"b,2\n7,a,3\n', {}, "stray quote"),
        ("x,y\n5,a\nx,y\n", {}, "line 3: the header appears again"),
        ("x,x,y\n5,6,1\n", {}, "two columns are named 'x'"),
        ("x,z,y\n5,,1\n", {}, "column 'z' is empty"),
        ("x,Y\n5,1\n", {}, "Did you mean 'Y'"),
        ("x,y\n5,1\n", {"drop": ["X"]}, "Did you mean 'x'"),
        ("x,y\n5,1\n", {"drop": ["x"]}, "no column of inputs"),
        ("x,y\n5,1\n", {"encoding": "ansii"}, "no encoding"),
        ("x,y\n5,1\n", {"decimals": ","}, "Did you mean 'decimal'"),
        ("x,y\n", {}, "rows below it"),
        ("", {}, "no rows"),
    ],
)
def test_doubtful_files_are_refused(read, content, options, message):
    with pytest.raises(InputError, match=re.escape(message)):
        read(content, **options)


def test_missing_values_and_labels_that_look_like_numbers(read):
    content = "x,zip,y\n?,007,1\nNA,8,2\n,8,1\n1.5,007,2\n"
    X, y = read(content, na_values=["?"], categorical=["zip", "y"])
    assert_array_equal(X.x, [np.nan, np.nan, np.nan, 1.5])
    assert (list(X.zip), list(y)) == (["007", "8", "8", "007"], ["1", "2", "1", "2"])


def test_a_counter_is_an_input_only_on_request_and_floats_are_exact(read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 2)), columns=["x", "y"])
    with pytest.raises(InputError, match="looks like row numbers"):
        read(frame.to_csv(index_label="day"))
    X, y = read(frame.to_csv(index_label="day"), keep=["day"])
    assert_frame_equal(X.assign(y=y), frame.reset_index(names="day"), check_exact=True)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"^path: cannot read .*none\.csv"):
        read_table(tmp_path / "none.csv", "y")
