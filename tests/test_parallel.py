import time
from threading import Lock

import pytest

from amber.core.parallel import beside, each_locked, gather


@pytest.mark.parametrize("threads", [1, 2])
def test_tasks_beside_a_block_give_their_results_in_order(threads):
    with beside(threads, lambda: "first", lambda: "second") as found:
        assert gather(abs, [-1, -2], threads) == [1, 2]
    assert found == ["first", "second"]
    with pytest.raises(ZeroDivisionError), beside(threads, lambda: 1 / 0):
        pass


def test_no_task_outlives_a_block_that_fails():
    events = []

    def slow():
        events.append("started")
        time.sleep(0.05)
        events.append("ended")

    with pytest.raises(KeyError), beside(2, *[slow] * 5):
        raise KeyError
    assert events.count("started") == events.count("ended") < 5


def test_each_lock_is_held_once_and_a_busy_one_last():
    locks, order = [Lock() for _ in range(3)], []
    locks[0].acquire()
    for number in each_locked(locks):
        assert locks[number].locked()
        order.append(number)
        if len(order) == 2:
            locks[0].release()
    assert (order, any(lock.locked() for lock in locks)) == ([1, 2, 0], False)
