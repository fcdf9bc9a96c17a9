from hypothesis import settings

# The first call of a kernel compiles it, so no deadline holds.
settings.register_profile("bovw", deadline=None, derandomize=True, max_examples=25, database=None)
settings.load_profile("bovw")
