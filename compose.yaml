services:
  turnlight:
    build: .
    init: true
    restart: unless-stopped
    ports:
      - "127.0.0.1:8000:8000"
    environment:
      TURNLIGHT_URL: ${TURNLIGHT_URL:-http://127.0.0.1:8000}
    volumes:
      - data:/data
    # PostgreSQL's parallel queries need more than Docker's 64 MB, and its last checkpoint more than 10 s.
    shm_size: 512mb
    stop_grace_period: 2m
    healthcheck:
      test: ["CMD", "python", "-c", "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/readyz')"]
      start_period: 1m

volumes:
  data:
