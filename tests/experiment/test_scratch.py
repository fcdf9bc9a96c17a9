import numpy as np
import pytest
from scipy.sparse import csr_array, issparse

from bovw.learning.linalg.stacking import stack


def is_mapped(array):
    return isinstance(array, np.memmap) or (isinstance(array, np.ndarray) and is_mapped(array.base))


@pytest.mark.parametrize("form", [np.array, csr_array])
@pytest.mark.parametrize(("budget", "on_disk"), [(10**6, False), (500, True), (0, True)])
def test_blocks_join_the_same_in_memory_and_on_disk(tmp_path, form, budget, on_disk):
    rows = np.random.default_rng(0).poisson(0.5, (50, 12)).astype(np.float32)
    joined = stack(map(form, np.array_split(rows, 7)), budget, tmp_path)
    assert np.array_equal(joined.toarray() if issparse(joined) else joined, rows)
    assert is_mapped(joined.data if issparse(joined) else joined) == on_disk
    assert not list(tmp_path.iterdir())


def test_rows_with_no_values_join_too(tmp_path):
    assert stack([csr_array((3, 4), dtype=np.float32)], 0, tmp_path).shape == (3, 4)
