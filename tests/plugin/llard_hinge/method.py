from dataclasses import dataclass

from llard.models.losses import positive_and_negative_scores
from llard.models.normal import Normal, NormalSettings
from llard.settings import setting


@dataclass(frozen=True, kw_only=True)
class HingeSettings(NormalSettings):
    margin: float = setting(1.0, "How far a positive should outscore a negative.", above=0)


class Hinge(Normal):
    label = "Hinge"
    settings_type = HingeSettings

    def losses(self, batch):
        positive, negative = positive_and_negative_scores(self.encoder(batch.nodes))
        hinge = (self.settings.margin - positive + negative).relu()
        return {"hinge": batch.mean(hinge), "l2": self.encoder.penalty(batch)}
