"""The history checker. It shares no replay or conflict logic with `canvasbus.core`, which it judges."""
