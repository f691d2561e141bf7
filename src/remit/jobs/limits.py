"""Moved: edit jobs/configuration/limits.py."""

from remit.jobs.configuration.limits import *  # noqa: F403
