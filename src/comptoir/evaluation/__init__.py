"""`comptoir eval`: runs an owner's questions through the desk as a dry run, and scores the replies."""
