"""Runs turns: admission, deadline and outcome, and the sessions that ask keeps around them."""
