import pytest
from hypothesis import settings

# The first call of a kernel compiles it, so no deadline holds.
settings.register_profile("bovw", deadline=None, derandomize=True, max_examples=25, database=None)
settings.load_profile("bovw")


@pytest.fixture(autouse=True, scope="session")
def _receipts_of_our_own(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
