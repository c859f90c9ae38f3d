# FORWARD binclass.checks.declared
# ruff: noqa
import importlib
import sys

from binclass.checks.declared import *

sys.modules[__name__] = importlib.import_module("binclass.checks.declared")
