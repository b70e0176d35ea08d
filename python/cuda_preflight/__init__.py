"""Tells you whether GPU work will run in this Python and, if not, why and what to type.

    import cuda_preflight
    cuda_preflight.check(min_vram="6GiB").raise_for_status()

The cuda-preflight program does the work in a process of its own. CUDA is never initialised in
this one, and no fault of the driver can end it.
"""

from ._commands import check, explain, recommend
from ._errors import Error, NotReadyError, UsageError
from ._explanation import Explanation, Match
from ._results import Finding, Fix, Recommendation, Recommendations, Report

__all__ = [
    "Error",
    "Explanation",
    "Finding",
    "Fix",
    "Match",
    "NotReadyError",
    "Recommendation",
    "Recommendations",
    "Report",
    "UsageError",
    "check",
    "explain",
    "recommend",
]

# Tracebacks then show the public names.
Error.__module__ = NotReadyError.__module__ = UsageError.__module__ = __name__
