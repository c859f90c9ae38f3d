# FORWARD binclass.checks.replay
# ruff: noqa
import importlib
import sys

from binclass.checks.replay import *

sys.modules[__name__] = importlib.import_module("binclass.checks.replay")
