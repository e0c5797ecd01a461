"""`canvasbus demo`: a board, a rule-based agent and two scripted people."""
