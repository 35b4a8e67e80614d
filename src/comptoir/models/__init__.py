"""Language models: which ones there are, and how one is called and priced."""
