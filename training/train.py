#!/usr/bin/env python3
"""Trains the estimator on clear photos, and writes weights.inc and outputs.inc, which the build includes."""

import argparse
from pathlib import Path

import torch

from export import export
from held_out import split
from photos import read_photos
from scenes import Album
from trainer import SETTINGS, Trainer

PLUGIN_WEIGHTS = Path(__file__).resolve().parent.parent / "cuda/ops/dehaze/adaptive"


def setting(word: str) -> tuple[str, float]:
    name, _, value = word.partition("=")
    if name not in SETTINGS:
        raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(SETTINGS)}")
    return name, float(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder or a tar archive")
    parser.add_argument("--output", type=Path, default=PLUGIN_WEIGHTS, help="a folder; by default the plugin's")
    parser.add_argument("--rounds", type=int, default=24140, help="each makes one batch of pairs")
    parser.add_argument("--set", type=setting, action="append", default=[], metavar="NAME=VALUE")
    arguments = parser.parse_args()

    try:
        photos, _ = split(read_photos(arguments.photos))
        arguments.output.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    torch.manual_seed(1)
    torch.backends.cuda.matmul.allow_tf32 = True
    torch.backends.cudnn.benchmark = True
    trainer = Trainer(Album(photos.cuda() if torch.cuda.is_available() else photos), SETTINGS | dict(arguments.set))
    for done in range(arguments.rounds):
        trainer.set_pace(min((done + 10) / 200, 1, (1 - done / arguments.rounds) / 0.7))
        trainer.step()
        if done % 1000 == 999:
            picture, verdict, haze, airlight = trainer.mean_losses.tolist()
            print(f"{done + 1}: {picture=:.3f} {verdict=:.3f} {haze=:.3f} {airlight=:.3f}", flush=True)
    export(trainer.network, arguments.output)


if __name__ == "__main__":
    main()
