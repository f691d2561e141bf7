"""Builds: of the user's working files through a keeper, and of a job's tree."""
