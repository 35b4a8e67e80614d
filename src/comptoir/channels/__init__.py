"""Where customers write from, other than the HTTP API."""
