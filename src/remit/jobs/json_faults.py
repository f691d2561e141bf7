"""Moved: edit jobs/configuration/json_faults.py."""

from remit.jobs.configuration.json_faults import *  # noqa: F403
