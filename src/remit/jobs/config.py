"""Moved: edit jobs/configuration/config.py."""

from remit.jobs.configuration.config import *  # noqa: F403
