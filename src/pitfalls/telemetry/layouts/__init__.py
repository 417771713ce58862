"""One module for each layout of a dataset, with a function `recordings(folder)`. `finding.py` asks each in turn."""
