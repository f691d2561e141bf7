"""Moved: edit jobs/configuration/effective.py."""

from remit.jobs.configuration.effective import *  # noqa: F403
