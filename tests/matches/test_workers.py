import itertools
import threading

from tdplay.core.workers import Workers


def test_results_come_in_order_from_endless_pieces():
    with Workers(3) as workers:
        assert list(itertools.islice(workers.map(pow, 2, itertools.count()), 20)) == [
            2**n for n in range(20)
        ]


def test_unordered_results_do_not_wait_for_a_slow_piece():
    def task(gate, piece):
        assert piece or gate.wait(timeout=60)
        return piece

    with Workers(2) as workers:
        results = workers.map(task, gate := threading.Event(), range(9), ordered=False)
        early = set(itertools.islice(results, 8))
        gate.set()
        assert (early, list(results)) == (set(range(1, 9)), [0])
