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
    """The fields of Pairs, Masks and Inputs. Each has the example as its first axis and the copy as its second.

    The loss looks only at every second pixel each way, which is enough for a grid of 32 x 32 nodes.
    """
    rng = BatchRandom(count, atlas.picture.device)
    scene = compose(atlas, rng, recipe)
    plain = film(make_pairs(scene, rng, recipe), scene.clear.roll(2, 0), rng, recipe)
    disturbed = disturb(plain, rng, recipe)
    masks, gray = make_masks(plain, disturbed), rng.chance(recipe["gray"] * (1 + (plain.thickness == 0)))
    copies = []
    for pairs in (record(plain, rng, gray), record(disturbed, rng, gray)):
        # Thumbnails of one view are sharper or softer, by the size of the frame.
        blurred = F.avg_pool2d(pairs.hazy, 3, 1, 1, count_include_pad=False)
        thumbnail = pairs.hazy.lerp(blurred, rng.between(-0.15, 0.2)).clamp(0, 1)
        tested = [part[..., ::2, ::2] for part in (*pairs, *masks)]
        copies.append([*tested, *network_inputs(thumbnail, pairs.weight)])
    return [torch.stack(both, 1) for both in zip(*copies, strict=True)]
