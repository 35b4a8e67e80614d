"""What Comptoir keeps: a SQL database and a folder of files."""
