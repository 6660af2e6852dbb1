from mutagrade.grading.reach import cases_that_reach


def test_a_change_needs_only_the_cases_that_run_one_of_its_places():
    by_cases = [({1, 2}, [4, 0]), ({1}, [1, 3]), ({3}, [2])]
    assert cases_that_reach({2, 3}, {9}, by_cases) == [0, 2, 4]
    assert cases_that_reach({7}, {9}, by_cases) == []
    assert cases_that_reach({2, 9}, {9}, by_cases) is None
