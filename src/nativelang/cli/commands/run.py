"""`nativelang run`."""

import argparse
from pathlib import Path

from nativelang.cli.flags.common import add_devices_flag, add_licence_flag, keywords, user_path
from nativelang.storage.cache import caching_texts

_EXAMPLE = """example:
  nativelang run recipes/fce/best.yaml fce:~/data/fce

The recipes are in the recipes/ folder of nativelang's source. The same command goes on with an
interrupted run."""


def _replacement(text: str) -> tuple[str, str]:
    old, _, new = text.partition("=")
    if not (old and new):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form OLD=NEW")
    return old, new


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recipe", type=user_path, metavar="RECIPE", help="a YAML file that describes one table")
    add("data", nargs="*", metavar="DATA", help="its corpora, each as corpus:PATH or NAME=DATA")
    add("--out", type=user_path, metavar="DIR", help="the folder for the results (default: under runs/)")
    add("--work", type=user_path, metavar="DIR", help="where fits are kept, and shared (default: OUT.work)")
    add("--overwrite", action="store_true", help="replace an earlier table that has other cells")
    add("--check", action="store_true", help="check the recipe and the corpora, list the cells, and stop")
    add("--smoke", action="store_true", help="try every step on a sliver of the data")
    add("--seed", type=int, help="for splits and training, in place of the recipe's")
    add_licence_flag(parser)
    help = "use another checkpoint, such as a local copy"
    add("--checkpoint", type=_replacement, action="append", default=[], metavar="OLD=NEW", help=help)
    add_devices_flag(parser)
    add = parser.add_argument_group("choosing cells").add_argument
    for kind in ("row", "column"):
        add(f"--{kind}", action="append", default=[], metavar="NAME", help=f"only this {kind}; * matches all")
    help = "which to run where the two differ (default: both)"
    add("--protocol", choices=("published", "leak-free", "both"), default="both", help=help)
    parser.epilog = _EXAMPLE


@caching_texts(keep=True)
def run(args: argparse.Namespace) -> None:
    from nativelang.core.progress import is_main_process
    from nativelang.recipes import runner, tables
    from nativelang.storage.files import work_folder

    chosen = keywords(args, "seed", "row", "column", "protocol", "smoke")
    recipe = runner.choose(args.recipe, checkpoint=dict(args.checkpoint), **chosen)
    runner.check_devices(recipe, args.devices)
    # Recipes in different folders share names, such as best.yaml.
    name = f"{args.recipe.resolve().parent.name}-{args.recipe.stem}{'-smoke' if args.smoke else ''}"
    out = args.out or Path("runs") / name
    work = args.work or work_folder(out)
    jobs = runner.prepare(recipe, args.data, work, args.accept_licence)
    if args.check:
        tasks = runner.unfinished(jobs)
        runner.check_checkpoints(tasks)
        if is_main_process():
            print(tables.cell_list(jobs))
            print(f"The recipe and its corpora are in order. {len(tasks):,} fit(s) are left to train.")
        return
    results = runner.run(recipe, jobs, out, work, args.overwrite)
    if is_main_process():
        print(tables.markdown(recipe, results))
        print(f"The tables, the plot and the scores are in {out}.")
    runner.check_results(results)
