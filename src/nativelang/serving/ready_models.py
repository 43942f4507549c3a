"""The ready models that a visitor chooses from, where `serve` was given none."""

from dataclasses import dataclass, field

from nativelang.core.answers.decisions import PredictSettings
from nativelang.core.errors import InputError
from nativelang.identifier import Identifier
from nativelang.ready.catalog import MODELS
from nativelang.ready.folders import LicenceNeeded, ready_folder
from nativelang.serving.answers import Served

NAMES = list(MODELS)


@dataclass
class ReadyModels:
    settings: PredictSettings = field(default_factory=PredictSettings)
    by_author: bool = False
    accept_licence: bool = False  # whether the page's box starts ticked
    mask: bool = False
    _loaded: dict[str, Served] = field(default_factory=dict, init=False)

    def load(self, name: str, accepted: bool = False) -> Served:
        """A model that is not yet built is built now, if its licence is `accepted`."""
        if name not in MODELS:
            raise InputError("Choose a model first.")
        if name not in self._loaded:
            try:
                identifier = Identifier.from_pretrained(ready_folder(name, accepted))
            except LicenceNeeded as needed:
                raise InputError(f"{needed.terms} To go on, tick “I accept the licence”.") from None
            identifier = identifier.masking() if self.mask else identifier
            self._loaded[name] = Served(identifier, self.settings, self.by_author)
        return self._loaded[name]
