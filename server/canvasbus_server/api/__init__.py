"""The HTTP API. Each module holds an `api` of operations, which `app` turns into routes."""
