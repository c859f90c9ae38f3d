# FORWARD binclass.chains.proofs
# ruff: noqa
import importlib
import sys

from binclass.chains.proofs import *

sys.modules[__name__] = importlib.import_module("binclass.chains.proofs")
