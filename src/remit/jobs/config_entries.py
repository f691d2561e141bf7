"""Moved: edit jobs/configuration/config_entries.py."""

from remit.jobs.configuration.config_entries import *  # noqa: F403
