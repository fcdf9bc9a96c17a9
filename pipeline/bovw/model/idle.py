"""Which keys of a recipe have no effect beside its other settings, and why."""

from bovw.encoding.encoder import WEIGHTING_KEYS
from bovw.encoding.histogram import Histogram
from bovw.encoding.reduction import PcaReduction
from bovw.encoding.vocabulary import KMeansVocabulary, MixtureVocabulary
from bovw.features.dense.filter_bank import FilterBank
from bovw.features.dense.grid import GridExtractor
from bovw.model.recipe import Recipe

# These act on the vector, and so on whole-image features too.
_WEIGHTING = [f"encoding.{key}" for key in WEIGHTING_KEYS]


def why_idle(recipe: Recipe, key: str) -> str | None:
    """Return why the value of a dotted key has no effect, and what would give it one. None if it has one."""
    encoding, vocabulary, sizes = recipe.encoding, recipe.vocabulary, recipe.sizes
    local = [name for name, describer in recipe.describers.items() if not describer.extractor.whole_image]
    if key in ("encoding.position", "encoding.scale") and not getattr(encoding, key.partition(".")[2]):
        return None
    if key == "encoding.kind" and type(encoding) is Histogram:
        return None
    if not local and key.startswith(("reduce.", "vocabulary.", "encoding.")) and key not in _WEIGHTING:
        return (
            f"features=[{','.join(recipe.features)}] describes each image whole, with no descriptors, words "
            "or grids. Add local features, such as dense_sift"
        )
    words = [recipe.vocabulary_of(name).words for name in local]
    lloyd = isinstance(vocabulary, KMeansVocabulary) and vocabulary.algorithm == "lloyd"
    minibatch = isinstance(vocabulary, KMeansVocabulary) and vocabulary.algorithm == "minibatch"
    match key:
        case "dataset.min_size" if sizes.min_size > sizes.max_size:
            return f"images shrink to max_size={sizes.max_size}. Raise max_size to {sizes.min_size}"
        case "reduce.size" if isinstance(recipe.reduce, PcaReduction) and recipe.reduce.size:
            longest = max(recipe.describers[name].length for name in local)
            if recipe.reduce.size > longest:
                return f"descriptors have only {longest} values. Lower it to that"
        case "vocabulary.size" if vocabulary.size not in words:
            return f"vocabulary.minor_size={vocabulary.minor_size} bounds every vocabulary. Raise that too"
        case "vocabulary.minor_size" if local == [next(iter(recipe.features))]:
            return "no kind of features after the first has words. Add one"
        case "vocabulary.minor_size" if vocabulary.minor_size not in words:
            return f"no vocabulary has more than vocabulary.size={vocabulary.size} words. Raise that too"
        case "vocabulary.passes" if lloyd:
            return "Lloyd's algorithm runs until max_iterations. Set vocabulary.algorithm=minibatch"
        case "vocabulary.max_iterations" if minibatch:
            return "mini-batches run for vocabulary.passes. Set vocabulary.algorithm=lloyd"
        case "encoding.grids" if encoding.levels is not None:
            return f"encoding.levels={encoding.levels} replaces the grids. Set encoding.levels=null"
        case "encoding.scale" if all(_has_one_scale(recipe.features[name]) for name in local):
            return "all descriptors have the same scale. Give the features several scales"
        case "encoding.blend" if len(recipe.features) == 1 and (not local or len(encoding.layout) == 1):
            return "the vector has only one part. Add a grid or a kind of features"
        case "encoding.beta" | "encoding.neighbours" if isinstance(vocabulary, MixtureVocabulary):
            return "a mixture shares descriptors by its own posteriors. Set vocabulary=kmeans"
        case "encoding.beta" if encoding.words_per_row() == 1:
            return "one neighbour takes the whole descriptor. Raise encoding.neighbours"
        case "encoding.neighbours" if encoding.words_per_row() > max(words):
            return f"there are only {max(words)} words. Raise vocabulary.size"
    return None


def _has_one_scale(extractor: object) -> bool:
    if isinstance(extractor, GridExtractor):
        return len(set(extractor.scales)) == 1
    return isinstance(extractor, FilterBank)
