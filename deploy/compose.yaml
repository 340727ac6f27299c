# One process on SQLite. See docs/deploying.md.
name: pressrelay

services:
  pressrelay:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    ports:
      - 127.0.0.1:8080:8080
    volumes:
      - data:/var/lib/pressrelay
      - type: bind
        source: ../pressrelay.toml
        target: /var/lib/pressrelay/pressrelay.toml
        read_only: true
        bind:
          create_host_path: false
    init: true
    restart: unless-stopped
    stop_grace_period: 90s
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
