"""Names for `Device.buffer` that several arrays use in turn.

A rebuild's scratch is dead before a step's arrays are filled, and those are dead at the next rebuild.
Sharing saves a third of the memory, and keeps a small bed in cache.
"""

ENDS = "found pairs, then the rows' ends"
GEOMETRY = "sorted keys, then the history's table, then the rows' geometry"
PREVIOUS_IMPULSES = "bodies in bin order, then found pairs' places, then previous impulses"
PAIR_ENDS = "found pairs' order, then the pairs' ends"
IMPULSES = "impulses"
PER_ROW = "departures, then bins, then found keys, then pushes, or responses and heights"
PER_BODY = "binned envelopes, then used colours, then previous records"

# Whoever asks for one of these has done with its last array, though stale calls may still hold that.
SPENT_WHEN_ASKED_FOR = GEOMETRY, PAIR_ENDS, PER_ROW

# Only their zeros last from one step to the next: row 0 of the impulses needs them.
IDLE_BETWEEN_STEPS = IMPULSES, PER_ROW, PER_BODY

OF_ROWS = ENDS, GEOMETRY, PREVIOUS_IMPULSES, PAIR_ENDS, PER_ROW
