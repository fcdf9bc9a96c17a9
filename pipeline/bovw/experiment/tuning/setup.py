"""What stays the same through a search: the images, their split, and what the user has fixed."""

from dataclasses import replace
from functools import cache

import numpy as np

from bovw.config.compose import Request
from bovw.config.settings import Config
from bovw.data.audit import Audit
from bovw.data.layout import Listing
from bovw.data.splitting.splits import make_splits
from bovw.errors import InputError
from bovw.execution.workspace import Workspace
from bovw.experiment.costs import Counts
from bovw.experiment.feasibility import check_feasible
from bovw.experiment.idle import idle_notes
from bovw.experiment.training import adapted_recipe, by_content, examples_of
from bovw.experiment.tuning.candidates import Candidate, Frame
from bovw.model.recipe import has_colour
from bovw.model.seen import Seen

# The largest, the longest and the squarest images decide the memory. So many of each are looked at.
_EXTREMES = 128


class Setup:
    def __init__(
        self, request: Request, config: Config, listing: Listing, audit: Audit, space: Workspace
    ) -> None:
        split, *others = make_splits(audit, config.evaluation, config.split_seed)
        if others:
            raise InputError(
                "bovw tune chooses on one split, and this protocol gives several: their test images would "
                "have helped to choose. Leave evaluation as it is, or use bovw sweep, which nests the choice."
            )
        idle_notes(config, audit, split)
        self.listing, self.audit, self.split, self.space = listing, audit, split, space
        self.frame = Frame(config, request.given_groups(), audit.sizes[split.train])
        self.examples = examples_of(config, audit, split)
        #: All that the winner must encode.
        self.files = [*self.examples.files, *by_content(audit, split.test)[1]]
        self.counts = Counts(len(self.examples.rows), len(split.test), len(self.examples.classes))
        self.coloured = has_colour([audit.facts[row].has_colour for row in split.train.tolist()])
        self.seen = Seen.of(audit, self.examples.rows, config.evaluation.duplicates)
        self._adapted, sizes = adapted_recipe(config.recipe, audit, split), audit.sizes
        aspects = sizes.max(axis=1) / sizes.min(axis=1)
        orders = np.argsort([sizes.prod(axis=1), aspects, -aspects])
        self._extremes = sizes[np.unique(orders[:, -_EXTREMES:])]
        self.config_of = cache(self._config_of)

    def paced(self, config: Config) -> Workspace:
        """Return a workspace that takes no more images at once than the memory budget holds."""
        train, test, classes = self.counts
        return check_feasible(config, classes, train, test, self._extremes, self.space)

    def adapted(self, config: Config) -> Config:
        """Add what the images tell, as a run would."""
        known = self._adapted
        recipe = replace(config.recipe, sizes=replace(config.recipe.sizes, range=known.sizes.range))
        return replace(config, recipe=recipe.adapted(known.bands, known.sizes.alpha, (), [self.coloured]))

    def _config_of(self, candidate: Candidate, ridge: bool = False) -> Config:
        """Return a candidate's config for these images, unless it would exhaust the memory or the disk."""
        config = self.adapted(self.frame.config_of(candidate, ridge))
        self.paced(config)
        return config
