"""What a project watches and keeps: sources, their corpus, boards, tables, bookmarks and alerts."""
