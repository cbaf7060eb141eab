"""Runs a job that is written with `mrwasm`, inside the sandbox."""
