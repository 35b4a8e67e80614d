"""What an installation tells its operator: counts for Prometheus, and traces."""
