"""The columns of each table that hold a share from 0 to 1. Commands and pages show those as percentages."""

RATES = ("rate", "ci_low", "ci_high", "rate_at_least", "corrected", "corrected_low", "corrected_high", "decisive_share")
SCORES = (
    *("corrected", "corrected_low", "corrected_high"),
    "strict",
    "partial",
    "time",
    "component",
    "reason",
    "ci_low",
    "ci_high",
    "recorded_strict",
    "strict_without_leaks",
)
AGREEMENT = ("agreement", "precision", "recall")
AUDIT_PLAN = ("judge_95", "judge_85", "no_judge")
BASELINE = ("agent", "guesser", "constant", "difference", "ci_low", "ci_high")
CHANGED_CASES = ("a", "b")
FINDINGS = (
    *(f"{side}_{figure}" for side in ("mining", "held_out") for figure in ("accuracy", "low", "high")),
    "lowest_rate",
    "highest_rate",
    "lowest_bound",
    "failed_rate",
    "failed_low",
    "failed_high",
    "right_rate",
    "right_low",
    "right_high",
    "difference",
    "ci_low",
    "ci_high",
    "rate_per_step",
    "decisive_share",
)
PROCESS = (
    "exact_match",
    "precision",
    "recall",
    "f1",
    "any_service",
    "path_reachable",
    "path_verified",
    "ungrounded",
    "node_f1",
    "edge_f1",
)
RANKS = ("ac1", "ac3", "avg5")
