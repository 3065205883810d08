import polars as pl
import pytest
from polars.testing import assert_frame_equal

from proxim.errors import InputError
from proxim.files.conventions import is_id_name


def test_names_of_identifiers():
    assert all(map(is_id_name, ["id", "ID", "customer_id", "customerId", "customerID", "Customer ID", "id_client"]))
    assert not any(map(is_id_name, ["paid", "acid", "PAID", "citric acid", "idea", "", 3]))


@pytest.mark.parametrize(
    ("content", "options", "first"),
    [
        ("id,x\n007,1\n8,2\n", {}, {"id": "007", "x": 1}),
        ("x,Customer ID\n1,07\n2,8\n", {}, {"x": 1, "Customer ID": "07"}),
        ("store_id,x\n7,1\n7,2\n", {}, {"store_id": 7, "x": 1}),
        (",x\n0,1\n1,2\n", {}, {"id": "0", "x": 1}),
        (",x\n0,1\n1,2\n", {"id": False}, {"v1": 0, "x": 1}),
        (",id,x\n0,5,1\n1,6,2\n", {}, {"id": "5", "x": 1}),
        ("name,x\nNA,1\nc02,2\n", {}, {"name_id": "NA", "x": 1}),
        ("name,x\n'=1+1,1\nc02,2\n", {}, {"name_id": "=1+1", "x": 1}),
        ("code,x\n007,1\n008,2\n", {}, {"code_id": "007", "x": 1}),
        ("name,x\nc01,1\nc02,2\n", {"id": False}, {"name": "c01", "x": 1}),
        ("name,x\nc01,1\nc02,2\n", {"types": {"name": "nominal"}}, {"name": "c01", "x": 1}),
        ("color,x\nred,1\nRed,2\n", {}, {"color": "red", "x": 1}),
        ("height,x\n1.5,1\n2.5,2\n", {}, {"height": 1.5, "x": 1}),
        ("x,NO\n1,07\n2,07\n", {"id": "no"}, {"x": 1, "no": "07"}),
    ],
)
def test_identifiers(read, content, options, first):
    assert read(content, **options).row(0, named=True) == first


def test_a_word_among_numbers_in_first_place_makes_no_identifier(read):
    with pytest.raises(InputError, match="'tall'"):
        read("height,x\n1.5,1\n2.5,2\ntall,3\n")


def test_an_unknown_column_gets_a_suggestion(read):
    with pytest.raises(InputError, match="Did you mean 'height'"):
        read("height,x\n1,2\n", id="hieght")


def test_one_row_takes_the_names_and_types_of_its_reference(read):
    reference = read(
        "name,size,zip,country,city,member,store_id,seen\n"
        "c01,1.5,01234,NA,Oslo,yes,7,2021-03-04 10:00\nc02,2.5,20500,DE,Oslo,no,7,2021-03-05 11:00\n"
    )
    query = read("City,NAME,size,zip,country,member,store_id,seen\nOSLO,9,2,20500,NA,,7,2021-03-04\n", like=reference)
    query = query.select(reference.columns)
    assert query.schema == reference.schema
    assert query.row(0)[:7] == ("9", 2.0, "20500", "NA", "Oslo", None, 7)


def test_a_reference_never_rounds_or_renames_a_query_wrongly(read):
    reference = read("color,n\nred,1\nred,2\n")
    assert_frame_equal(read("color,n\nblue,2.5\n", like=reference), pl.DataFrame({"color": ["blue"], "n": [2.5]}))
    with pytest.raises(InputError, match="'many' is not a number"):
        read("color,n\nblue,many\n", like=reference)


def test_only_the_chosen_columns_are_read(read):
    content = "name,a,unclear,b\np,1,03/04/2021,x\nq,2,03/05/2021,y\n"
    reference = read(content, columns=["b", "a"])
    assert reference.to_dict(as_series=False) == {"name_id": ["p", "q"], "b": ["x", "y"], "a": [1, 2]}
    assert read(content, columns=["name", "b", "a"], like=reference).equals(reference)
    assert read("order_id,x,id\n1,5,3\n2,6,4\n", columns="x").columns == ["id", "x"]
    with pytest.raises(InputError, match="no column 'c'"):
        read(content, columns=["c"])


def test_full_width_letters_and_a_full_stop_make_no_new_category(read):
    assert read("x,kind\n1,web\n2,\uff57\uff45\uff42\n3,web.\n4,.\n")["kind"].to_list() == ["web", "web", "web", "."]


def test_spellings_that_first_appear_far_down(read):
    rows = 20_001
    table = read("few,answer,day\n" + "a,yes,2021-01-31\n" * rows + "A,,\nb,no,2021-02-13\n")
    assert table["few"][rows - 1 :].to_list() == ["a", "a", "b"]
    assert table["answer"][rows - 1 :].to_list() == [True, None, False]
    assert table["day"][rows - 1 :].cast(str).to_list() == ["2021-01-31", None, "2021-02-13"]


def test_statistics_below_the_table_are_refused_together(read):
    table = "name,a\nx,1\ny,2\nz,6\n"
    with pytest.raises(InputError, match=r"line 5 looks like totals.*'Mean'.*--skip-footer 3"):
        read(table + "Mean,3\nSD,2.6\nMax,6\n")
    assert read(table + "Mean,3\nSD,2.6\nMax,6\n", skip_footer=3).height == 3
    assert read(table + "SD,2\nMax,6\n").height == 5
