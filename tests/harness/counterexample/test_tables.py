"""DataFrames and Series as arguments and answers."""

import numpy
import pandas
import pytest
from assignments import checked
from support import adopted, run

from mutagrade.counterexample.calls.answers import AnswerCodec
from mutagrade.counterexample.calls.equality import differs_only_in_form, is_same
from mutagrade.counterexample.calls.literals import Writer
from mutagrade.probe.codec import Codec

SALES = pandas.DataFrame({"shop": ["b", "a", "b"], "n": [3, 1, 2], "price": [0.1, float("nan"), 2.5]})
TABLES = [
    SALES,
    SALES.iloc[:0],
    SALES.iloc[::-2],
    SALES.n.astype("Int64").where(SALES.n > 1),
    SALES.astype({"shop": "category", "n": "int8"}),
    SALES.groupby(["shop", "n"]).price.sum(),
    SALES.pivot_table(index="shop", columns="n", values="price"),
    pandas.cut(SALES.n, 2).value_counts(),
    SALES.assign(day=pandas.to_datetime(["2024-01-01", None, "2024-03-01"], utc=True), mixed=[1, "a", None]),
    pandas.Series([1, 2], pandas.period_range("2024-01", periods=2, freq="M")),
    pandas.Series(pandas.to_timedelta([1, 90], "s"), pandas.date_range("2024-01-01", periods=2)),
]


def assert_equal(one, other, **options):
    check = pandas.testing.assert_series_equal if one.ndim == 1 else pandas.testing.assert_frame_equal
    check(one, other, **options)


@pytest.mark.parametrize("table", TABLES, ids=range(len(TABLES)))
def test_a_table_travels_and_is_written_without_loss(table):
    assert_equal(Codec().decode(Codec().encode(table)), table, check_index_type=True)
    assert_equal(eval(Writer().write(table), {"pandas": pandas, "numpy": numpy}), table, check_freq=False)


@pytest.mark.parametrize(
    ("other", "verdict"),
    [
        (SALES.assign(price=SALES.price * (1 + 1e-9)), "same"),
        (SALES.astype({"n": float}), "form"),
        (SALES.set_axis([7, 8, 9]), "form"),
        (SALES[["n", "price", "shop"]], "form"),
        (SALES.assign(n=[3, 1, 3]), "wrong"),
        (SALES.iloc[::-1], "wrong"),
        (SALES.rename(columns={"n": "count"}), "wrong"),
        (SALES.n, "wrong"),
        (None, "wrong"),
    ],
    ids=range(9),
)
def test_tables_are_compared_by_their_values_and_labels(other, verdict):
    expected, got = (AnswerCodec().decode(AnswerCodec().encode([each])) for each in (SALES, other))
    is_form = differs_only_in_form(expected, got, 1e-6, print_is_form=False)
    assert ("same" if is_same(expected, got, 1e-6) else "form" if is_form else "wrong") == verdict


@pytest.mark.slow
def test_a_wrong_table_is_shown_beside_the_right_one(tmp_path):
    reference = "def large(df):\n    return df[df.x > 2]\n"
    tests = "import pandas\ndef test_it():\n    assert large(pandas.DataFrame({'x': [1, 5]})).x.tolist() == [5]"
    frames = "st.lists(st.integers(0, 4), min_size=1, max_size=2).map(lambda xs: pandas.DataFrame({'x': xs}))"
    inputs = f"import pandas\nlarge = st.tuples({frames})"
    exercise = adopted(tmp_path, reference, tests, inputs)
    right = checked(exercise, tmp_path, {"calc.py": reference.replace("2]", "2].reset_index(drop=True)")})
    assert (right.exit, right.unconfirmed) == (0, ())
    (tmp_path / "calc.py").write_text(reference.replace("> 2", "> 3"))
    shown = [" ".join(line.split()) for line in run("check", exercise, tmp_path / "calc.py").stdout.splitlines()]
    start = shown.index("call import pandas; large(pandas.DataFrame({'x': [3]}))")
    assert shown[start + 1 :] == [
        "expected a DataFrame with 1 row",
        "x",
        "0 3",
        "got a DataFrame with 0 rows, and the columns ['x']",
    ]
