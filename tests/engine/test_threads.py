from concurrent.futures import ThreadPoolExecutor

from threadpoolctl import threadpool_info, threadpool_limits

from tests.simulated import FAMILIES, fitted, simulate


def test_fits_in_threads_agree_and_leave_blas_as_it_was():
    table = simulate(FAMILIES[1], 0, 70_000)
    with threadpool_limits(2, "blas"):
        before, alone = threadpool_info(), fitted(table, FAMILIES[1]).coef
        with ThreadPoolExecutor(4) as pool:
            together = list(pool.map(lambda _: fitted(table, FAMILIES[1]).coef, range(8)))
        assert threadpool_info() == before
    assert all(alone.equals(coef) for coef in together)
