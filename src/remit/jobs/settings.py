"""Moved: edit jobs/configuration/settings.py."""

from remit.jobs.configuration.settings import *  # noqa: F403
