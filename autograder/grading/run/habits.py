"""The former name of `stand_ins`."""

from autograder.grading.run.stand_ins import INSTALLERS, INSTALLS, __path__, prepare

__all__ = ["INSTALLERS", "INSTALLS", "__path__", "prepare"]
