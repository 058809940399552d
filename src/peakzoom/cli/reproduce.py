"""`peakzoom reproduce`: rebuild the paper from the installed package."""

from argparse import Namespace

from peakzoom.reproduce import reproduce


def run(arguments: Namespace) -> None:
    report = reproduce(arguments.directory, quick=arguments.quick, cores=arguments.cores)
    print(f"The paper is {report}")
