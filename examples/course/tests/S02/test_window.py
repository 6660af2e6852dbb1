from _lib.close import assert_close

from tinyllm.stats import spread
from tinyllm.train.window import Window


def test_one_value_is_its_own_mean():
    # WHY: A window that is not full yet averages what it has.
    # KIND: boundary, smoke
    # CATCHES: m01
    assert_close(Window(3).push(6), 6)


class TestFullWindow:
    def test_old_values_leave(self, losses):
        # WHY: Only the last values count,
        #   or the curve would never follow the training.
        # KIND: unit
        # CATCHES: m02
        window = Window(2)
        assert [window.push(loss) for loss in losses] == [4, 3, 2.5, 2]


def test_spread(losses):
    # WHY: The spread is from the least value to the greatest, wherever they stand.
    # KIND: unit
    assert spread(losses[::-1]) == 3
