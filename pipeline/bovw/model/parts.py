"""The fitted parts of a model as named arrays, and back. The model file and the cache both hold these."""

from collections.abc import Mapping

import numpy as np
from scipy.sparse import csr_array

from bovw.encoding.channel import AnyChannel, Channel, WholeImageChannel
from bovw.encoding.encoder import Encoder
from bovw.encoding.reduction import Projection
from bovw.learning.classifiers.scorer import Scorer
from bovw.learning.clustering.centres import Centres
from bovw.learning.clustering.mixture import Mixture
from bovw.specs import values_of

Arrays = dict[str, np.ndarray]

#: Format 2 adds `bands`, more `sizes`, `scorer.knots`, `seen`, and 16-bit columns of support vectors.
FORMAT = 2
#: What a file's header calls it: a chain alone, or one with its classifier.
CHAIN, MODEL = "bovw chain", "bovw model"
# What model files call these fields of a scorer.
_STORED_NAMES = {"feature_map": "lift", "inverse_temperature": "sharpness"}


def within(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Undo `within`."""
    return {
        name.removeprefix(f"{prefix}."): array
        for name, array in arrays.items()
        if name.startswith(f"{prefix}.")
    }


def channel_arrays(channel: AnyChannel) -> Arrays:
    if isinstance(channel, WholeImageChannel):
        return {"length": np.array(channel.length)}
    projection = values_of(channel.projection) if channel.projection else {}
    return within("codebook", values_of(channel.codebook)) | within("projection", projection)


def channel_from(arrays: Arrays, encoder: Encoder) -> Channel:
    codebook, projection = under("codebook", arrays), under("projection", arrays)
    return Channel(
        encoder,
        Projection(**projection) if projection else None,
        Mixture(**codebook) if "covariances" in codebook else Centres(**codebook),
    )


def scorer_arrays(scorer: Scorer) -> Arrays:
    values = values_of(scorer)
    support = values.pop("support")
    arrays = {
        _STORED_NAMES.get(name, name): np.asarray(value)
        for name, value in values.items()
        if value is not None
    }
    if isinstance(support, csr_array):
        # Half of the bytes would be columns. SciPy widens these again as it builds the matrix.
        indices = support.indices.astype(np.uint16) if support.shape[1] <= 2**16 else support.indices
        parts = {"data": support.data, "indices": indices, "indptr": support.indptr}
        return arrays | within("support", parts | {"shape": np.array(support.shape)})
    return arrays if support is None else arrays | {"support": support}


def scorer_from(arrays: Arrays) -> Scorer:
    support = arrays.get("support")
    if parts := under("support", arrays):
        support = csr_array(
            (parts["data"], parts["indices"], parts["indptr"]), shape=tuple(parts["shape"].tolist())
        )
    gamma, inverse_temperature = float(arrays["gamma"]), float(arrays["sharpness"])
    feature_map, knots = str(arrays["lift"]), arrays.get("knots")
    return Scorer(feature_map, arrays["weights"], arrays["bias"], support, gamma, inverse_temperature, knots)
