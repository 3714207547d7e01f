"""Random numbers for a batch of pictures."""

import torch
from torch import Tensor

from network import THUMBNAIL, enlarged


class BatchRandom:
    """Random numbers, one for each picture of a batch. Drawing them all at once spares hundreds of launches."""

    def __init__(self, count: int, device: torch.device) -> None:
        self.table, self.used = torch.rand(800, count, 1, 1, device=device), 0
        self.count, self.device = count, device
        axis = (torch.arange(THUMBNAIL, device=device) + 0.5) * (2 / THUMBNAIL) - 1
        self.x, self.y = axis.view(1, 1, 1, -1), axis.view(1, 1, -1, 1)

    def share(self, channels: int = 1) -> Tensor:
        self.used += channels
        return self.table[self.used - channels : self.used].transpose(0, 1)

    def between(self, low: float, high: float, channels: int = 1) -> Tensor:
        return low + (high - low) * self.share(channels)

    def chance(self, share: float | Tensor) -> Tensor:
        return (self.share() < share).float()

    def cloud(self, cells: int, channels: int = 1) -> Tensor:
        return enlarged(torch.randn(self.count, channels, cells, cells, device=self.device), THUMBNAIL, THUMBNAIL)

    def patch(self, widths: tuple[float, float], heights: tuple[float, float]) -> Tensor:
        """1 in a rectangle, anywhere. Sizes are shares of the picture's."""
        across = (self.between(*widths) - (self.x - self.between(-1, 1)).abs()) * THUMBNAIL / 2
        down = (self.between(*heights) - (self.y - self.between(-1, 1)).abs()) * THUMBNAIL / 2
        return across.clamp(0, 1) * down.clamp(0, 1)
