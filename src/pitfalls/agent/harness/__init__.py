"""The harness: plain files that give any agent a method, a profile of the system, idea cards and lessons."""
