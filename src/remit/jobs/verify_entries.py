"""Moved: edit jobs/configuration/verify_entries.py."""

from remit.jobs.configuration.verify_entries import *  # noqa: F403
