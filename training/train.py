#!/usr/bin/env python3
"""Trains the network on clear photos, and exports it for the build."""

import argparse
from pathlib import Path

import torch

from export import MODEL, export
from held_out import split
from losses import NAMES
from photos import read_photos
from scenes import Atlas
from trainer import SETTINGS, Trainer


def setting(word: str) -> tuple[str, float]:
    name, _, value = word.partition("=")
    if name not in SETTINGS:
        raise argparse.ArgumentTypeError(f"{name} is none of {', '.join(SETTINGS)}")
    return name, float(value)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path, help="a folder or a tar archive")
    parser.add_argument("--output", type=Path, default=MODEL, help="a folder; by default the plugin's")
    parser.add_argument("--rounds", type=int, default=100000, help="each learns from one batch")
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
    trainer = Trainer(Atlas(photos.cuda() if torch.cuda.is_available() else photos), SETTINGS | dict(arguments.set))
    for done in range(arguments.rounds):
        trainer.step(done / arguments.rounds)
        if done % 1000 == 999 or done == arguments.rounds - 1:
            errors = zip(NAMES, trainer.mean_losses.tolist(), strict=True)
            print(f"{done + 1}:", *(f"{name}={error:.3f}" for name, error in errors), flush=True)
            if not trainer.mean_losses.isfinite().all():
                parser.exit(1, "Training has diverged.\n")
    export(trainer.network, arguments.output)


if __name__ == "__main__":
    main()
