"""Durable storage: one contract, kept by SQLite for one process and by Redis for many."""
