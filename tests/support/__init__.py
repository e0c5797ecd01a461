"""What tests share: real processes, raw sockets and small builders."""
