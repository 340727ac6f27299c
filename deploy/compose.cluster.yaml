# The separate roles on Redis and PostgreSQL. See docs/deploying.md.
name: pressrelay-cluster

x-pressrelay: &pressrelay
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  environment:
    PRESSRELAY_BROKER_URL: redis://redis:6379/0
    PRESSRELAY_DATABASE_URL: postgresql://pressrelay@postgres/pressrelay
    # Apart from the address, so that it needs no percent-encoding.
    PGPASSWORD: &database-password ${POSTGRES_PASSWORD:?put it in deploy/.env}
  volumes:
    - type: bind
      source: ../pressrelay.toml
      target: /var/lib/pressrelay/pressrelay.toml
      read_only: true
      bind:
        create_host_path: false
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-role: &role
  <<: *pressrelay
  restart: unless-stopped
  stop_grace_period: 90s
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *pressrelay
    command: [migrate]
    healthcheck: &serves-no-http
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  ingest:
    <<: *role
    command: [ingest]
    ports:
      - 127.0.0.1:8080:8080

  worker:
    <<: *role
    command: [worker]
    healthcheck: *serves-no-http

  beat:
    <<: *role
    command: [beat]
    healthcheck: *serves-no-http

  flower:
    <<: *role
    command: [flower, --host, 0.0.0.0]
    ports:
      - 127.0.0.1:5555:5555
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import socket; socket.create_connection(("127.0.0.1", 5555))

  redis:
    image: redis:7-alpine
    # Only tasks that another program sent by name need to outlive a restart.
    command: [redis-server, --appendonly, "yes"]
    volumes:
      - redis:/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s

  postgres:
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: pressrelay
      POSTGRES_PASSWORD: *database-password
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      # Over TCP, which the server that only sets the database up does not listen on.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, pressrelay]
      interval: 5s
      start_period: 60s

volumes:
  redis:
  postgres:
