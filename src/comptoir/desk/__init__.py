"""Customers' messages, on every channel: triage, an agent's answer, tickets and operators."""
