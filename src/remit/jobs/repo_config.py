"""Moved: edit jobs/configuration/repo_config.py."""

from remit.jobs.configuration.repo_config import *  # noqa: F403
