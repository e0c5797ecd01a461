"""Documents, commands and the CommandBus. Nothing here does I/O."""
