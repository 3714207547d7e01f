"""One round of training, as a CUDA graph: rounds are so small that launching them would take longer."""

from collections.abc import Callable
from itertools import islice

import torch
import torch.nn.functional as F
from torch import Tensor

import camera
import losses
import pairs
import scenes
from examples import Masks, make_examples
from network import Inputs, Network

LEARNING = {
    "batch": 48,
    "pool": 128,  # batches of examples that are kept to draw from
    "reuse": 4,  # how often each is drawn: making one costs more than learning from it, but at 12 they are memorized
    "rate": 2e-3,
    "matrix_rate": 0.006,  # for the convolutions
    "decay": 0.02,
}
SETTINGS = scenes.RECIPE | pairs.RECIPE | camera.RECIPE | losses.WEIGHTS | LEARNING
BATCHES_MADE_AT_ONCE = 8


def orthogonalized(matrices: list[Tensor]) -> list[Tensor]:
    """Newton and Schulz's iteration, as in Jordan's Muon optimiser, on all matrices at once."""
    rows, columns = (max(matrix.shape[axis] for matrix in matrices) for axis in (0, 1))
    x = torch.stack([F.pad(m, (0, columns - m.shape[1], 0, rows - m.shape[0])) for m in matrices])
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return [one[: matrix.shape[0], : matrix.shape[1]] for one, matrix in zip(x, matrices, strict=True)]


class Trainer:
    def __init__(self, atlas: scenes.Atlas, settings: dict[str, float]) -> None:
        device = atlas.picture.device
        on_gpu = device.type == "cuda"
        self.atlas, self.batch, self.numbers = atlas, int(settings["batch"]), settings
        self.settings = {name: torch.tensor(float(value), device=device) for name, value in settings.items()}
        self.network = Network().to(device, memory_format=torch.channels_last)
        is_matrix = {p: p.ndim == 4 and bool(p.any()) for p in self.network.parameters()}
        self.matrices = [p for p in is_matrix if is_matrix[p]]
        self.momenta = [torch.zeros_like(p) for p in self.matrices]
        self.rate, self.matrix_rate = torch.tensor(1e-5, device=device), torch.tensor(1e-5, device=device)
        others = [p for p in is_matrix if not is_matrix[p]]
        self.adam = torch.optim.AdamW(
            others, self.rate, (0.9, 0.99), weight_decay=settings["decay"], capturable=on_gpu, fused=on_gpu
        )
        self.losses = torch.compile(losses.losses, dynamic=False) if on_gpu else losses.losses
        self.mean_losses = torch.zeros(len(losses.NAMES), device=device)
        self.rounds, self.made = 0, 0
        self.chunks = max(int(settings["pool"]) // BATCHES_MADE_AT_ONCE, 1)
        self.side_stream = torch.cuda.Stream() if on_gpu else None
        first = make_examples(atlas, BATCHES_MADE_AT_ONCE * self.batch, self.settings)
        self.pool = [part.repeat_interleave(self.chunks, 0) for part in first]
        for _ in range(self.chunks):
            self.renew_examples()
        self.learn: Callable[[], None] = self.captured() if on_gpu else self.learn_from_batch

    def renew_examples(self) -> None:
        """Replaces the oldest in the pool. A GPU makes them beside the rounds that it still has to run."""
        with torch.cuda.stream(self.side_stream):
            made = make_examples(self.atlas, BATCHES_MADE_AT_ONCE * self.batch, self.settings)
        if self.side_stream:
            torch.cuda.current_stream().wait_stream(self.side_stream)
        for kept, new in zip(self.pool, made, strict=True):
            kept.chunk(self.chunks)[self.made % self.chunks].copy_(new)
        if self.side_stream:
            self.side_stream.wait_stream(torch.cuda.current_stream())
        self.made += 1

    def step(self, progress: float) -> None:
        """`progress` goes from 0 to 1."""
        self.rounds += 1
        share = min(self.rounds / 200, 1 - progress)
        self.rate.fill_(self.numbers["rate"] * share)
        self.matrix_rate.fill_(self.numbers["matrix_rate"] * share)
        if self.rounds % int(BATCHES_MADE_AT_ONCE * self.numbers["reuse"]) == 0:
            self.renew_examples()
        self.learn()

    def learn_from_batch(self) -> None:
        drawn = torch.randint(len(self.pool[0]), (self.batch,), device=self.rate.device)
        parts = (part.index_select(0, drawn).flatten(0, 1) for part in self.pool)
        batch = pairs.Pairs(*islice(parts, len(pairs.Pairs._fields)))
        masks, inputs = Masks(*islice(parts, len(Masks._fields))), Inputs(*parts)
        errors = self.losses(batch, masks, self.network(inputs), self.settings)
        self.network.zero_grad()
        errors.sum().backward()
        with torch.no_grad():
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2)
            self.adam.step()
            self.move_matrices()
            self.mean_losses.lerp_(errors, 0.005)

    def move_matrices(self) -> None:
        gradients = [p.grad for p in self.matrices]
        torch._foreach_lerp_(self.momenta, gradients, 0.05)
        ahead = torch._foreach_lerp(self.momenta, gradients, 0.05)
        moves = orthogonalized([m.permute(0, 2, 3, 1).flatten(1) for m in ahead])
        torch._foreach_mul_(self.matrices, 1 - self.matrix_rate * self.numbers["decay"])
        for matrix, move in zip(self.matrices, moves, strict=True):
            matrix.permute(0, 2, 3, 1).view(move.shape).addcmul_(move, self.matrix_rate, value=-1)

    def captured(self) -> Callable[[], None]:
        self.stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            for _ in range(3):
                self.learn_from_batch()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.stream):
            self.learn_from_batch()
        replay: Callable[[], None] = graph.replay
        return replay
