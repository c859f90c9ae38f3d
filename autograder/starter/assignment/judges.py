"""The judges of new_assignment. Students never see this file."""

import numpy as np
from binclass.assignments.new_assignment import amounts, default_rate, metric, odds_steps, probability

from binclass.checks import RATE, ROUNDED, Slip, matches_reference, proof_holds

flipped = Slip("the other outcome", lambda right: 1 - right, "Should larger odds give less?", credit=0.5)
matches_reference(probability, on={"odds": np.geomspace(0.01, 50, 20)}, slips=[flipped])

matches_reference(default_rate, within=RATE)

matches_reference(amounts, within=ROUNDED)

matches_reference(metric, slips=[Slip("precision chosen", "precision", "Which one counts missed defaults?")])

proof_holds(odds_steps)
