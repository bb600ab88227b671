"""The MLP that takes frozen text vectors into the embeddings' space."""

from torch import Tensor, nn
from torch.nn import functional

from llard_kernels import linear


class TextProjection(nn.Module):
    def __init__(self, vectors: Tensor, hidden: int, dim: int) -> None:
        super().__init__()
        self.vectors = vectors
        self.first, self.second = nn.Linear(vectors.shape[1], hidden), nn.Linear(hidden, dim)
        for layer in (self.first, self.second):
            nn.init.xavier_uniform_(layer.weight)

    def forward(self, nodes: Tensor) -> Tensor:
        """MLP(t_v) for each of `nodes`, which may have any shape."""
        hidden = functional.leaky_relu(linear(self.vectors, self.first.weight, self.first.bias, nodes.flatten()))
        return linear(hidden, self.second.weight, self.second.bias).unflatten(0, nodes.shape)
