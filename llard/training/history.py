"""What a run has found so far."""

from dataclasses import dataclass, field

from llard.models import Ranker


@dataclass
class History:
    epochs: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0
    epochs_without_gain: int = 0
    best: Ranker | None = None

    def record_validation(self, ranker: Ranker, score: float, warming_up: bool) -> str:
        """Note the latest epoch's score, keep its ranker if it is the best, and say how it compares."""
        self.epochs[-1]["validation"] = score
        is_best = self.best is None or score > self._best_score()
        if is_best:
            self.best, self.best_epoch = ranker, len(self.epochs)
        self.epochs_without_gain = 0 if is_best or warming_up else self.epochs_without_gain + 1
        return f", validation {score:.4f} (best {self._best_score():.4f}, at epoch {self.best_epoch})"

    def _best_score(self) -> float:
        return self.epochs[self.best_epoch - 1]["validation"]
