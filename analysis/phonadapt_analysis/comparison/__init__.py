"""Which model best predicts answers that it was not fitted to."""

from phonadapt_analysis.comparison.scoring import Comparison, compare

__all__ = ["Comparison", "compare"]
