import pytest

from geo_skeleton.errors import InputError
from geo_skeleton.morphometrics import join_table, procrustes_anova

from .studies import named, pd, specimens

DATA = named(specimens(4), ["A01.jpg", "A02.jpg", "B10.jpg", "B11.jpg"], side=list("LRLR"))


@pytest.mark.parametrize(
    "text",
    [
        "id,sex,mass\nB11.jpg,m,4.5\nA01.jpg,f,1.5\nB10.jpg,none,3.5\nA02.jpg,f,2.5\n",
        "Newts of 2020\n\nSpecimen;sex;mass\nb11;m ;4,5\n\na1;f;1,5\nb10;none;3,5\nA2.JPG;f;2,5\n;;\n",
        "\ufeffsex\tmass\tID\r\nm\t4.5\tB11\r\nf\t1.5\tA01\r\nnone\t3.5\tB10\r\nf\t2.5\tA02\r\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text.encode())
    table = join_table(DATA, tmp_path / "table.csv")
    assert table.index.tolist() == DATA.names
    assert table.to_dict("list") == {
        "sex": ["f", "f", "none", "m"],
        "mass": [1.5, 2.5, 3.5, 4.5],
        "side": list("LRLR"),
    }
    assert join_table(DATA, table).equals(table)


def test_rs_unnamed_column_of_names(tmp_path):
    (tmp_path / "table.csv").write_text('"","sex"\n"B11","m"\n"A01","f"\n"B10","m"\n"A02","f"\n')
    assert procrustes_anova(DATA, "sex", tmp_path / "table.csv").data["sex"].tolist() == list("ffmm")


def test_every_row_that_does_not_match_is_named():
    with pytest.raises(InputError, match=r"no row: 'A02.jpg', 'B11.jpg'.*several: 'B10.jpg'.*: 'C1', 'C2'"):
        join_table(DATA, {"id": ["A01", "B10", "B10", "C1", "C2"]})
    with pytest.warns(UserWarning, match="no specimen: 'C1', 'C2'"):
        assert join_table(DATA, {"id": ["C1", *DATA.names, "C2"], "x": range(6)})["x"].tolist() == [
            1,
            2,
            3,
            4,
        ]


def test_numbered_specimens_are_not_matched_to_row_numbers_or_covariates():
    data = named(specimens(4), ["0", "1", "2", "3"])
    with pytest.raises(InputError, match="no column of the table holds"):
        join_table(data, pd.DataFrame({"sex": list("ffmm")}))
    assert join_table(data, {"age": [0, 1, 2, 3], "ID": [3.0, 2.0, 1.0, 0.0]})["age"].tolist() == [3, 2, 1, 0]
    table = {"age": [0, 1, 2, 3], "tag": [3, 2, 1, 0]}
    with pytest.raises(InputError, match="'age', 'tag' could each"):
        join_table(data, table)
    assert join_table(data, table, on="tag")["age"].tolist() == [3, 2, 1, 0]


def test_names_that_differ_only_in_case_stay_apart():
    table = join_table(named(specimens(2), ["m1", "M1"]), {"id": ["M1", "m1"], "plot": ["1_2", "12"]})
    assert table["plot"].tolist() == ["12", "1_2"]


def test_bare_arrays_take_rows_in_order():
    assert join_table(DATA.coordinates, pd.DataFrame({"x": range(4)}, [3, 1, 2, 0]))["x"].tolist() == [
        0,
        1,
        2,
        3,
    ]
    with pytest.raises(InputError, match="3 rows for 4"):
        join_table(DATA.coordinates, {"x": range(3)})
    with pytest.raises(InputError, match="several columns"):
        join_table(DATA, pd.DataFrame([[1, 2]], columns=["x", "x "]))
