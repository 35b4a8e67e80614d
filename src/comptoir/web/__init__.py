"""The doors: HTTP in, HTTP out, and no logic that another API would need too."""
