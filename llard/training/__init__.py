"""The one training loop, with its sampler and checkpoints."""

from llard.training.devices import choose_device
from llard.training.loop import train
from llard.training.trained import TrainedModel

__all__ = ["TrainedModel", "choose_device", "train"]
