"""What the pages share: the viewer, the current picture, charts, caches and one theme."""
