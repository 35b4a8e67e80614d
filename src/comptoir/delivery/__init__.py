"""What Comptoir sends out: signed webhooks and Telegram messages, in order and with retries."""
