"""Puts a run's stored findings together into the one model that every output is made from."""
