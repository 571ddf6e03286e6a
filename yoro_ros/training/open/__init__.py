"""How `yoro-open` is trained."""
