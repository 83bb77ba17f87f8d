# docker compose up --build, then open the address that the app prints.
# docker compose --profile mysql up --build adds MySQL as a database to test.
# docker compose --profile agents up --build --scale agent=3 adds agents, for runs with hosts = 3.
name: locklab

x-servers: &servers
  LOCKLAB_STORE_URL: postgres://locklab:locklab@postgres/locklab?sslmode=disable
  LOCKLAB_POSTGRES_URL: postgres://locklab:locklab@postgres/postgres?sslmode=disable
  LOCKLAB_REDIS_URL: redis://redis:6379
  # Used only by runs on MySQL, which need the profile.
  LOCKLAB_MYSQL_URL: mysql://locklab:locklab@mysql/locklab

services:
  app:
    build: .
    init: true
    restart: unless-stopped
    ports:
      - 127.0.0.1:8080:8080
    environment:
      <<: *servers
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
      mysql:
        condition: service_healthy
        required: false

  agent:
    build: .
    command: [agent]
    profiles: [agents]
    init: true
    restart: unless-stopped
    environment:
      <<: *servers
      # With true, whoever can write to the store can run code in these containers.
      LOCKLAB_ALLOW_FILES: "false"
    depends_on:
      postgres:
        condition: service_healthy

  # No server publishes a port: only the app and the agents reach them.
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

  mysql:
    image: mysql:8.4
    profiles: [mysql]
    restart: unless-stopped
    # Room for a pool of 1,000 with its statements, and no binary log to keep every trial's rows.
    command: [mysqld, --max-connections=1100, --max-prepared-stmt-count=1000000, --skip-log-bin]
    environment:
      MYSQL_RANDOM_ROOT_PASSWORD: "yes"
      MYSQL_DATABASE: locklab
      MYSQL_USER: locklab
      MYSQL_PASSWORD: locklab
    configs:
      - source: mysql-grants
        target: /docker-entrypoint-initdb.d/grants.sql
    healthcheck:
      # Over TCP, for the same reason as Postgres.
      test: [CMD, mysqladmin, ping, --silent, -h, 127.0.0.1]
      interval: 5s
      timeout: 5s
      start_period: 120s

configs:
  mysql-grants:
    content: |
      GRANT ALL ON `locklab\_%`.* TO locklab;
      GRANT PROCESS ON *.* TO locklab;
      GRANT SELECT ON performance_schema.data_lock_waits TO locklab;
      GRANT SELECT ON performance_schema.threads TO locklab;

volumes:
  data:
  runs:
