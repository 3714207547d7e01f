"""The loss, and one step of training as a CUDA graph: steps are so small that launching them would take longer."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from network import Estimate, Estimator, luma, mean, recover
from pairs import RECIPE as PAIRS
from pairs import Pairs, disturb, make_pairs
from scenes import RECIPE as SCENES
from scenes import Album

LEARNING = {
    "batch": 48,
    "rate": 3e-3,
    "matrix_rate": 0.012,  # for the convolutions
    "decay": 0.03,
    "edges": 2.0,  # the weight of the error's gradient
    "evenness": 3.0,  # and of steps in the airlight, which show as blotches
    "quiet": 1e-3,  # a squared error too small to matter
    "restraint": 0.1,  # the weight of clear scenes, which the verdict mostly protects
    "airlight": 2.0,
    "steadiness": 1.0,  # the weight of what a disturbance changes
}
SETTINGS = SCENES | PAIRS | LEARNING


def losses(pairs: Pairs, estimate: Estimate, settings: dict[str, Tensor]) -> Tensor:
    """The errors of the picture, the verdict, the haze and the airlight."""
    thickness = pairs.thickness
    hazy = (thickness > 0).float()
    weight = hazy + (1 - hazy) * settings["restraint"]
    error = (recover(pairs.hazy, estimate) - pairs.target) * pairs.importance
    glow = estimate.maps[:, 2:3]
    blotches = settings["evenness"] * (mean(glow.diff(dim=2).square()) + mean(glow.diff(dim=3).square()))
    edges = mean(error.diff(dim=2).square()) + mean(error.diff(dim=3).square())
    squares = (mean(error.square()) + settings["edges"] * edges).mean(1, keepdim=True)
    # The logarithm makes this PSNR, so that thin haze counts as much as thick.
    picture = (squares + blotches + settings["quiet"]).log()
    verdict = F.binary_cross_entropy_with_logits(estimate.fog, (thickness / 0.2).clamp(max=1))
    haze = (estimate.haze - F.avg_pool2d(pairs.haze, 4)).abs() * F.avg_pool2d(pairs.weight, 4) * weight
    miss = (estimate.airlight - pairs.airlight) / luma(pairs.airlight).clamp(min=0.05)
    airlight = (luma(miss).abs() + 4 * (miss - luma(miss)).abs()) * thickness
    return torch.stack(
        [(picture * weight).mean(), 0.7 * verdict, 1.5 * haze.mean(), settings["airlight"] * airlight.mean()]
    )


def unsteadiness(pairs: Pairs, estimate: Estimate, before: Estimate) -> Tensor:
    """How far the estimate for disturbed pairs lies from that for the plain ones."""
    per_air = 1 / luma(pairs.airlight).clamp(min=0.05)
    airlight = ((estimate.airlight - before.airlight).abs() * per_air).mean(1, keepdim=True)
    small = F.avg_pool2d(pairs.hazy, 4)
    picture = recover(small, estimate) - recover(small, before._replace(maps=before.maps.flip(3)))
    picture = mean(picture.abs() * -F.max_pool2d(-pairs.importance, 4)).mean(1, keepdim=True)
    return ((5 * airlight + 10 * picture) * (pairs.thickness > 0)).mean()


def orthogonalised(matrices: list[Tensor]) -> list[Tensor]:
    """Newton and Schulz's iteration, as in Jordan's Muon optimiser, on all matrices at once."""
    rows, columns = (max(matrix.shape[axis] for matrix in matrices) for axis in (0, 1))
    x = torch.stack([F.pad(m, (0, columns - m.shape[1], 0, rows - m.shape[0])) for m in matrices])
    x = x / (x.norm(dim=(1, 2), keepdim=True) + 1e-9)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return [one[: matrix.shape[0], : matrix.shape[1]] for one, matrix in zip(x, matrices, strict=True)]


class Trainer:
    def __init__(self, album: Album, settings: dict[str, float]) -> None:
        device = album.picture.device
        self.album, self.batch, self.rates = album, int(settings["batch"]), settings
        self.settings = {name: torch.tensor(float(value), device=device) for name, value in settings.items()}
        self.network = Estimator().to(device, memory_format=torch.channels_last)
        self.matrices = [p for p in self.network.parameters() if p.ndim == 4]
        self.momenta = [torch.zeros_like(p) for p in self.matrices]
        self.rate, self.matrix_rate = torch.tensor(1e-5, device=device), torch.tensor(1e-5, device=device)
        others = [p for p in self.network.parameters() if p.ndim != 4]
        on_gpu = device.type == "cuda"
        self.adam = torch.optim.AdamW(
            others, self.rate, (0.9, 0.99), weight_decay=settings["decay"], capturable=on_gpu, fused=on_gpu
        )
        self.mean_losses = torch.zeros(4, device=device)
        self.batches = [Pairs(*(part.clone() for part in pairs)) for pairs in self.make_batches()]
        self.aside = torch.cuda.Stream() if on_gpu else None
        self.step: Callable[[], None] = self.captured() if on_gpu else self.learn

    def set_pace(self, share: float) -> None:
        self.rate.fill_(self.rates["rate"] * share)
        self.matrix_rate.fill_(self.rates["matrix_rate"] * share)

    @torch.no_grad()
    def make_batches(self) -> tuple[Pairs, Pairs]:
        pairs = make_pairs(self.album, self.batch, self.settings)
        return pairs, disturb(pairs)

    def learn(self) -> None:
        """Making pairs takes as long as learning from them, so a GPU makes the next ones meanwhile."""
        if self.aside:
            self.aside.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(self.aside):
            upcoming = self.make_batches()
        plain, disturbed = self.batches
        self.learn_from(disturbed, self.learn_from(plain, None))
        if self.aside:
            torch.cuda.current_stream().wait_stream(self.aside)
        torch._foreach_copy_([*plain, *disturbed], [*upcoming[0], *upcoming[1]])

    def learn_from(self, pairs: Pairs, before: Estimate | None) -> Estimate:
        # In video the level is smoothed, and so may be a little off.
        misjudged = torch.exp(0.06 * torch.randn_like(pairs.thickness))
        estimate = self.network(pairs.hazy, pairs.weight, misjudged)
        parts = losses(pairs, estimate, self.settings)
        moved = self.settings["steadiness"] * unsteadiness(pairs, estimate, before) if before else 0
        self.network.zero_grad()
        (parts.sum() + moved).backward()
        with torch.no_grad():
            torch.nn.utils.clip_grad_norm_(self.network.parameters(), 2)
            self.adam.step()
            self.move_matrices()
            self.mean_losses.lerp_(parts, 0.005)
        return Estimate(*(part.detach() for part in estimate))

    def move_matrices(self) -> None:
        gradients = [p.grad for p in self.matrices]
        torch._foreach_lerp_(self.momenta, gradients, 0.05)
        ahead = torch._foreach_lerp(self.momenta, gradients, 0.05)
        moves = orthogonalised([m.permute(0, 2, 3, 1).flatten(1) for m in ahead])
        torch._foreach_mul_(self.matrices, 1 - self.matrix_rate * self.rates["decay"])
        for matrix, move in zip(self.matrices, moves, strict=True):
            matrix.permute(0, 2, 3, 1).view(move.shape).addcmul_(move, self.matrix_rate, value=-1)

    def captured(self) -> Callable[[], None]:
        self.stream = torch.cuda.Stream()
        torch.cuda.synchronize()
        with torch.cuda.stream(self.stream):
            for _ in range(3):
                self.learn()
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.stream):
            self.learn()
        replay: Callable[[], None] = graph.replay
        return replay
