"""Making runs: the reference agent, `drivers` for other agents, and synthetic incidents for them to work on.

Start at `controller.investigate`, which makes one run, and at `incidents.write_incidents`, which makes a dataset.
"""
