"""What training asks for. No rule follows the network, so sky, noise, halos, contrast and shadows are all here."""

import torch
import torch.nn.functional as F
from torch import Tensor

from examples import Masks, slopes
from network import Outputs, luma, mean
from pairs import Pairs
from recovery import (
    BINS,
    DEFAULT_RELIGHT,
    FIRST_BIN,
    Grid,
    airlight,
    fog_logit,
    haze_map,
    make_grid,
    mixed_nodes,
    recover,
    visible_logit,
)

WEIGHTS = {
    "restraint": 0.14,  # of clear scenes, which the verdict mostly protects
    "truth": 0.62,  # of the result with relight=0; that with the default has the rest
    "noise": 1.0,  # of gain where the scene is flat
    "night_noise": 5.0,  # of the noise that a dark picture has
    "calm": 0.0025,  # the same, but felt even when it is small
    "blotches": 0.6,
    "contrast": 42.0,
    "boost": 1.6,  # the contrast to reach, as a factor on the target's
    "halos": 260.0,  # of unevenness in the sky, right up to what stands against it
    "shadows": 10.0,
    "tint": 12.0,  # of a change of color in featureless areas
    "steadiness": 22.0,  # of what a disturbance changes in the picture
    "steady_globals": 2.0,  # and in the airlight and the verdict
    "order": 0.06,  # of a tone curve that falls
    "verdict": 1.5,
    "false_verdict": 2.3,  # a factor on that for clear scenes, which are the fewer
    "airlight": 2.0,
    "attention": 0.3,  # of taking the haze's color from anywhere but the thickest haze
}
NAMES = ("truth", "relit", "steadiness", "grid", "verdict", "visible", "haze", "airlight")


def average(x: Tensor) -> Tensor:
    return x.mean((1, 2, 3), keepdim=True)


def chroma(rgb: Tensor) -> Tensor:
    return rgb - luma(rgb)


def steps(x: Tensor, weight: Tensor) -> Tensor:
    down, across = x.diff(dim=2) * weight[:, :, 1:], x.diff(dim=3) * weight[..., 1:]
    return average(down.square()) + average(across.square())


def artifacts(error: Tensor, gain: Tensor, flat: Tensor, blotches: Tensor, noise: Tensor) -> Tensor:
    """The squared error, and what shows more than its size says: noise and blotches where the scene is flat."""
    squares = average(error.square()) + 1.2 * steps(error, torch.ones_like(flat))
    # The frame has noise that the thumbnail does not show.
    squares = squares + noise * mean((0.012 * (gain - 1) * flat).square())
    coarse, even = error + 2 * chroma(error), flat.square()
    for _ in range(3):
        coarse, even = F.avg_pool2d(coarse, 2), F.avg_pool2d(even, 2)
        squares = squares + blotches * steps(coarse, even)
    return squares


def sky_unevenness(pairs: Pairs, grid: Grid) -> Tensor:
    """Of the plain copies. The sky is grown by a pixel, since in a frame it reaches into those that it shares here."""
    sky = (pairs.sky**4 * pairs.haze)[::2]
    near = F.avg_pool2d(sky, 3, 1, 1)
    hazy, wanted = (F.avg_pool2d(x[::2] * sky, 3, 1, 1) / (near + 1e-6) for x in (pairs.hazy, luma(pairs.relit)))
    error = (luma(recover(hazy, Grid(*(part[::2] for part in grid)))[0]) - wanted) * pairs.importance[::2].clamp(max=2)
    weight = (3 * near).clamp(max=1)
    squares, sums, weights = (F.avg_pool2d(x * weight, 8) for x in (error.square(), error, 1))
    return mean(squares - sums.square() / (weights + 1e-4))


def picture_losses(pairs: Pairs, masks: Masks, truth: Grid, relit: Grid, weights: dict[str, Tensor]) -> Tensor:
    """The logarithms make these PSNR, so that thin haze counts as much as thick."""
    hazy, importance = (pairs.thickness > 0).float(), pairs.importance
    weight = (hazy + (1 - hazy) * weights["restraint"]) * pairs.visible
    out, gain = recover(pairs.hazy[::2], Grid(*(part[::2] for part in truth)))
    squares = artifacts(
        (out - pairs.target[::2]) * importance[::2], gain, masks.flat[::2], weights["blotches"], 0.3 * weights["noise"]
    )
    truth_loss = ((squares + 5e-4).log() * weight[::2]).mean()

    out, gain = recover(pairs.hazy, relit)
    error, gray, shown = (out - pairs.relit) * importance, luma(out), luma(pairs.hazy)
    squares = artifacts(error, gain, masks.flat, 8 * weights["blotches"], weights["noise"])
    squares = squares + 4 * average(chroma(error).square())
    squares = squares + weights["calm"] * mean((gain - 1) * masks.flat**4 * importance.clamp(max=1))
    squares = squares + weights["night_noise"] * mean((pairs.night_noise * importance * (gain - 1)).square())
    # The least error has too little contrast.
    wanted = slopes(luma(pairs.relit)) * (1 + (weights["boost"] - 1) * hazy * (1 - masks.flat**4))
    squares = squares + weights["contrast"] * mean(F.avg_pool2d((slopes(gray) - wanted) * importance, 4).square())
    lost = (F.avg_pool2d(shown, 8).clamp(max=0.23) - F.avg_pool2d(gray, 8)).clamp(min=0) * F.avg_pool2d(importance, 8)
    squares = squares + weights["halos"] * sky_unevenness(pairs, relit).repeat_interleave(2, 0)
    squares = squares + weights["shadows"] * mean(lost.square() + 0.02 * lost)
    tint = (chroma(out) - chroma(pairs.hazy)) * masks.featureless * importance
    squares = squares + weights["tint"] * average(tint.square())
    relit_loss = ((squares + 1e-3).log() * weight).mean()

    change = out - pairs.hazy
    # The plain copy mostly leads, or the network would be steady by doing less.
    plain = change[::2].lerp(change[::2].detach(), 0.7)
    moved = (change[1::2] - plain).abs() * (masks.undisturbed * importance * weight)[1::2]
    share = weights["truth"]
    return torch.stack([share * truth_loss, (1 - share) * relit_loss, weights["steadiness"] * moved.mean()])


def grid_loss(outputs: Outputs, relight: float, grid: Grid, weights: dict[str, Tensor]) -> Tensor:
    """A frame has levels that its thumbnail lacks, so the grid must also be sound where no cell tests it."""
    nodes = mixed_nodes(outputs, relight)
    rough = sum(nodes[:, -2:].diff(dim=axis).square().mean() for axis in (2, 3))
    # Relighting may not darken, or captions in pure colors would change.
    darkening = relight * (-nodes[:, -1]).clamp(min=0).mean()
    beyond = (nodes[:, :BINS] - nodes[:, :BINS].clamp(-0.7, 2)).square().mean()
    levels = torch.linspace(FIRST_BIN, 1, BINS, device=nodes.device).view(1, -1, 1, 1)
    curve = (1 - (1 - levels) / grid.transmission).clamp(min=0)
    return 0.3 * rough + 0.1 * beyond + darkening + weights["order"] * (-curve.diff(dim=1)).clamp(min=0).mean()


def attention_loss(pairs: Pairs, outputs: Outputs) -> Tensor:
    """Left alone, attention spreads over the scene. The airlight is then a guess, whose error is a rim round towers."""
    haze, gray, share = (F.avg_pool2d(x, 8) for x in (pairs.haze, luma(pairs.hazy), pairs.weight))
    unlike = (gray / luma(pairs.airlight).clamp(min=0.05) - 1).abs().clamp(max=1)
    wanted = torch.exp(12 * (haze - unlike)) * (share + 1e-9)
    wanted = wanted / mean(wanted)
    divergence = mean(wanted * ((wanted + 0.01) / (outputs.attention + 0.01)).log())
    return (divergence * pairs.thickness).mean()


def reading_losses(pairs: Pairs, outputs: Outputs, weights: dict[str, Tensor]) -> Tensor:
    fog, hazy = fog_logit(outputs), (pairs.thickness > 0).float()
    cost = pairs.visible * (hazy + (1 - hazy) * weights["false_verdict"])
    verdict = F.binary_cross_entropy_with_logits(fog, (pairs.thickness / 0.2).clamp(max=1), cost)
    verdict = (
        weights["verdict"] * verdict
        + 0.1 * weights["steady_globals"] * (fog[1::2].sigmoid() - fog[::2].sigmoid()).abs().mean()
    )
    visible = F.binary_cross_entropy_with_logits(visible_logit(outputs), pairs.visible)
    weight = F.avg_pool2d(pairs.weight, 2) * (hazy + (1 - hazy) * weights["restraint"]) * pairs.visible
    haze = ((haze_map(outputs) - F.avg_pool2d(pairs.haze, 2)).abs() * weight).mean()
    light, scale = airlight(outputs), pairs.thickness / luma(pairs.airlight).clamp(min=0.05)
    miss = (light - pairs.airlight) * scale
    hue = (light / luma(light) - pairs.airlight / luma(pairs.airlight).clamp(min=0.005)) * pairs.thickness
    moved = ((light[1::2] - light[::2]) * scale[::2]).abs().mean()
    light = (
        weights["airlight"] * (luma(miss).abs().mean() + 4 * hue.abs().mean()) + 2 * weights["steady_globals"] * moved
    )
    light = light + weights["attention"] * attention_loss(pairs, outputs)
    return torch.stack([verdict, visible, 1.5 * haze, light])


def losses(pairs: Pairs, masks: Masks, outputs: Outputs, weights: dict[str, Tensor]) -> Tensor:
    """By NAMES. Each picture is followed by its disturbed copy."""
    truth, relit = make_grid(outputs, 0), make_grid(outputs, DEFAULT_RELIGHT)
    grids = grid_loss(outputs, 0, truth, weights) + grid_loss(outputs, DEFAULT_RELIGHT, relit, weights)
    return torch.cat(
        [picture_losses(pairs, masks, truth, relit, weights), grids[None], reading_losses(pairs, outputs, weights)]
    )
