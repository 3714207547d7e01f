"""Training examples: each a picture and a disturbed copy of it, with all that the loss needs to know of them."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from camera import disturb, film, record
from network import luma, network_inputs
from pairs import Pairs, make_pairs
from randomness import BatchRandom
from scenes import Atlas, compose


class Masks(NamedTuple):
    flat: Tensor  # near 1 where the target shows no detail
    featureless: Tensor  # near 1 where the hazy picture shows none
    undisturbed: Tensor  # where the two copies should come out alike, and most so beside a disturbance


def slopes(gray: Tensor) -> Tensor:
    return F.pad(gray.diff(dim=2).abs(), (0, 0, 0, 1)) + F.pad(gray.diff(dim=3).abs(), (0, 1))


def make_masks(plain: Pairs, disturbed: Pairs) -> Masks:
    target, hazy = (
        F.avg_pool2d(slopes(luma(picture)) * plain.importance, 7, 1, 3, count_include_pad=False)
        for picture in (plain.relit, plain.hazy)
    )
    changed = ((disturbed.hazy - plain.hazy).abs().amax(1, keepdim=True) > 0.002).float()
    undisturbed = (1 - changed) * (1 + 4 * F.max_pool2d(changed, 9, 1, 4))
    return Masks(0.02 / (0.02 + target), 1 / (1 + (hazy / 0.012) ** 4), undisturbed)


def make_examples(atlas: Atlas, count: int, recipe: dict[str, Tensor]) -> list[Tensor]:
    """The fields of Pairs, Inputs and Masks. Each has the example as its first axis and the copy as its second."""
    rng = BatchRandom(count, atlas.picture.device)
    scene = compose(atlas, rng, recipe)
    plain = film(make_pairs(scene, rng, recipe), scene.clear.roll(2, 0), rng, recipe)
    disturbed = disturb(plain, rng, recipe)
    masks, gray = make_masks(plain, disturbed), rng.chance(recipe["gray"] * (1 + (plain.thickness == 0)))
    copies = []
    for pairs in (record(plain, rng, gray), record(disturbed, rng, gray)):
        # In video the level is smoothed, and so may be a little off.
        level_error = torch.exp(0.04 * torch.randn_like(pairs.thickness))
        copies.append([*pairs, *network_inputs(pairs.hazy, pairs.weight, level_error=level_error), *masks])
    return [torch.stack(both, 1) for both in zip(*copies, strict=True)]
