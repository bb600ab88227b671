"""The one training loop, with its sampler, checkpoints and stopping on validation."""

from llard.training.devices import choose_device
from llard.training.loop import train
from llard.training.trained import TrainedModel
from llard.training.validation import fit_with_validation

__all__ = ["TrainedModel", "choose_device", "fit_with_validation", "train"]
