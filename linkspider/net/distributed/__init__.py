"""Distributed crawling: several worker processes share one run through a queue in Redis.

A worker claims URLs from Redis, checks them, stores their outcomes in the database, and then acknowledges
them. If it dies, its unacknowledged URLs are queued again. The Redis side is the Lua script in this package;
state.lua lists the keys.
"""
