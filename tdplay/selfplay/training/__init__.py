"""Starting and resuming runs, their presets, and what is shown of them."""
