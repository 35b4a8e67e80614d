"""Keeps what a customer is told true: a written answer is checked, and a small model may only quote."""
