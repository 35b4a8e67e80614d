"""Vendors of live data. They were written from their published samples, and tested against mocks only."""
