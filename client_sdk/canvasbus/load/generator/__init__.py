"""A generator process: the scripted clients, their schedule and their measurements."""
