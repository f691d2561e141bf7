"""Moved: edit jobs/configuration/json_file.py."""

from remit.jobs.configuration.json_file import *  # noqa: F403
