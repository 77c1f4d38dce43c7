"""Whether two posteriors agree within their sampling errors."""

import numpy as np


def disagreement_sigmas(one, other, keys=("r14_km", "mmax_msun", "p_2n0_mev_fm3"), evidence=True):
    """The largest difference, in standard errors, of their 5, 50 and 95% points and of ln Z.

    From N effective draws a 5% point has an error of 0.64 / sqrt(N) of a normal's 90% width, and
    about twice that in a long tail.
    """
    error = np.sqrt(sum(1 / min(each.ess, 12_000) for each in (one, other)))
    ours, theirs = one.intervals(), other.intervals()
    found = [abs(ours[k] - theirs[k]).max() / np.ptp(theirs[k]) / error for k in keys]
    if evidence:
        spread = np.hypot(one.log_evidence_error, other.log_evidence_error)
        found.append(abs(one.log_evidence - other.log_evidence) / spread)
    return max(found)
