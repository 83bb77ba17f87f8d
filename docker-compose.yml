# docker compose up --build, then open the address that the app prints.
name: locklab

services:
  app:
    build: .
    init: true
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    environment:
      LOCKLAB_STORE_URL: postgres://locklab:locklab@postgres/locklab?sslmode=disable
      LOCKLAB_POSTGRES_URL: postgres://locklab:locklab@postgres/postgres?sslmode=disable
      LOCKLAB_REDIS_URL: redis://redis:6379
      # Taken from your shell. Without it, the printed address carries the token that is kept in /data.
      LOCKLAB_TOKEN:
    volumes:
      - data:/data
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]
      interval: 10s
      timeout: 5s
      start_period: 15s
    depends_on:
      postgres:
        condition: service_healthy
      redis:
        condition: service_healthy

  # Neither server publishes a port: only the app reaches them.
  postgres:
    image: postgres:18
    restart: unless-stopped
    # Room for a pool of 1,000, and no log line for each conflict that a strategy provokes.
    command: [postgres, -c, max_connections=1100, -c, log_min_messages=log, -c, log_min_error_statement=panic]
    shm_size: 256mb
    environment:
      POSTGRES_USER: locklab
      POSTGRES_PASSWORD: locklab
    volumes:
      - runs:/var/lib/postgresql
    healthcheck:
      # Over TCP, because the image's temporary first-start server answers on the socket.
      test: [CMD, pg_isready, -q, -h, 127.0.0.1, -U, locklab]
      interval: 5s
      timeout: 5s
      start_period: 60s

  redis:
    image: redis:8
    restart: unless-stopped
    command: [redis-server, --save, "", --appendonly, "no"]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
      timeout: 5s

volumes:
  data:
  runs:
