# This file has not been run. See docs/deploying.md.
services:
  comptoir:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 45s
    environment:
      COMPTOIR_OWNER__PASSWORD: ${COMPTOIR_PASSWORD:?choose a password for the owner door}
      ANTHROPIC_API_KEY:
      OPENAI_API_KEY:
    ports:
      - 127.0.0.1:3060:3060
      - 127.0.0.1:31415:31415
      - 127.0.0.1:31416:31416
    volumes:
      - data:/data
      - ${COMPTOIR_REPO:-./examples/team}:/repo:ro

volumes:
  data:
