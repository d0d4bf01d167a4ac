"""Options of the commands that read a library's lineages."""

import click

from nucsift.cli.options import INPUT, Callback, add_options


def library_options(command: Callback) -> Callback:
    options = [
        click.option("--taxonomy", type=INPUT, help="Lineages by id, as QIIME 2 keeps them."),
        click.option("--marker", metavar="NAME", help="Use only this marker's records."),
        click.option(
            "--ranks", metavar="A,B,...", help="The ranks, from the highest, where the layout names none."
        ),
        click.option(
            "--taxdump", type=INPUT, metavar="DIR", help="Fill lineages from NCBI's names.dmp and nodes.dmp."
        ),
        click.option("--primers", nargs=2, metavar="F R", help="First cut the library to this amplicon."),
    ]
    return add_options(command, options)
