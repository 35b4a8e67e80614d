from html import escape

from .web import Page


def rss(*titles, site="https://news.example", encoding="utf-8", date="Mon, 21 Dec 2026 08:00:00 GMT", **page):
    items = "".join(
        f"<item><title>{escape(title)}</title><link>{site}/{escape(title.replace(' ', '-'))}?utm_source=rss</link>"
        f"<description>{escape(f'<p>À propos de <b>{title}</b>.</p>')}</description>"
        f"{f'<pubDate>{date}</pubDate>' if date else ''}</item>"
        for title in titles
    )
    channel = f"<channel><title>Journal</title>{items}</channel>"
    text = f'<?xml version="1.0" encoding="{encoding}"?><rss version="2.0">{channel}</rss>'
    return Page(text.encode(encoding), "application/rss+xml", **page)
