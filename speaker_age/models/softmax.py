"""The exponentials behind a mixture's posteriors, in one compiled loop. NumPy's five passes take twice as long."""

import numpy as np

from speaker_age.compiled import compiled
from speaker_age.hints import Array

# 2^x for x from -1/2 to 1/2, to the precision of float32; the highest power comes first.
_POWER_OF_TWO = tuple(np.polyfit(_x := np.cos(np.linspace(0, np.pi, 99)) / 2, 2**_x, 5).astype(np.float32))
_LOG2_E = np.float32(np.log2(np.e))


@compiled(fastmath=True)
def exponentiate(scores: Array, floor: float) -> tuple[Array, Array]:
    """In place, exp(max(scores - best, floor)), where `best` is each column's highest score and `floor` is over -87.

    (rows, columns) in float32 -> the columns' best scores and their new sums, each (columns,).
    """
    rows, columns = scores.shape
    best, total = scores[0].copy(), np.zeros(columns, np.float32)
    for row in range(1, rows):
        for column in range(columns):
            best[column] = max(best[column], scores[row, column])
    for row in range(rows):
        own = scores[row]
        for column in range(columns):
            exponent = max(own[column] - best[column], np.float32(floor)) * _LOG2_E
            whole = np.rint(exponent)
            a, b, c, d, e, f = _POWER_OF_TWO
            x = exponent - whole
            # 2^whole is the float whose bits hold just that exponent.
            scale = np.int32((np.int32(whole) + 127) << 23).view(np.float32)
            own[column] = scale * (((((a * x + b) * x + c) * x + d) * x + e) * x + f)
            total[column] += own[column]
    return best, total
