"""Jobs on a system's telemetry: causal paths, checking an answer's edges, and real cases for agents."""
