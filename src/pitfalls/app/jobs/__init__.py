"""The dashboard's long jobs, each in a process of its own."""
