"""Running an outside agent on a case: Claude Code, Codex, or any command.

Start at `driver.Driver`, which makes runs, and at `working_folder.write_working_folder`, which sets a case out.
"""
