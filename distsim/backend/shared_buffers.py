"""Names for `Device.buffer` that several arrays use in turn.

A rebuild's scratch is no longer needed when a step's arrays are filled, nor those at the next rebuild.
Sharing saves a third of the memory, and keeps a small bed in cache.
"""

ENDS = "found pairs, then the rows' ends"
GEOMETRY = "sorted keys, then the history's table, then the rows' geometry"
PREVIOUS_IMPULSES = "bodies in bin order, then found pairs' places, then previous impulses"
PAIR_ENDS = "found pairs' order, then the pairs' ends"
IMPULSES = "impulses"
PER_ROW = "departures, then bins, then found keys, then pushes, or responses and heights"
PER_BODY = "binned envelopes, then used colours, then blocks, then previous records"

# Their old content is never read again, though bound calls may still hold its memory.
DISCARDED_WHEN_GROWN = GEOMETRY, PAIR_ENDS, PER_ROW

# They may be zeroed between steps. Only row 0 of the impulses is read again, and it is zero.
IDLE_BETWEEN_STEPS = IMPULSES, PER_ROW, PER_BODY

# The arrays of the contact rows. They may be discarded when the pairs are about to be found again.
OF_ROWS = ENDS, GEOMETRY, PREVIOUS_IMPULSES, PAIR_ENDS, PER_ROW
