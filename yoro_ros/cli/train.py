"""`yoro train`: train or fine-tune from a recipe."""

import argparse
import dataclasses
import json
import os
from pathlib import Path

from yoro_ros.cli.options import add_overwrite_option


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recipe", metavar="RECIPE", help="a shipped recipe's name, or a YAML file")
    parser.add_argument(
        "--data", type=Path, action="append", help="a dataset, in place of the recipe's; repeatable"
    )
    parser.add_argument("--out", type=Path, help="the model folder to write (runs/RECIPE)")
    parser.add_argument("--resume", action="store_true", help="go on from the last checkpoint")
    add_overwrite_option(parser)
    parser.add_argument(
        "--with",
        dest="overlays",
        action="append",
        default=[],
        metavar="RECIPE",
        help="lay another recipe, such as an ablation, over every stage; repeatable",
    )
    parser.add_argument(
        "--set",
        dest="overrides",
        action="extend",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="override keys, such as epochs=2 paper.shape.detection_tokens=10",
    )
    parser.add_argument("--show", action="store_true", help="print the whole recipe, and stop")


def run(args: argparse.Namespace) -> None:
    from yoro_ros.training.recipe_files import load_recipe

    recipe = load_recipe(args.recipe, args.overrides, args.overlays)
    recipe = dataclasses.replace(
        recipe, data=tuple(args.data or recipe.data), out=args.out or recipe.out
    )
    if args.show:
        print(recipe.as_yaml(), end="")
        return

    from yoro_ros.training.trainer import train_stages

    metrics = train_stages(recipe, args.overlays, args.resume, args.overwrite)
    if os.environ.get("RANK", "0") == "0":
        print(json.dumps({"model": str(recipe.out), **metrics}, indent=2))
