# Two hubs behind nginx, on a Redis that writes every edit to disk. docs/operations.md explains the choices.
#
#   printf 'CANVASBUS_SECRET=%s\nREDIS_PASSWORD=%s\n' $(openssl rand -hex 32) $(openssl rand -hex 32) > .env
#   docker compose up --build --wait

name: canvasbus

x-hub: &hub
  build: .
  environment:
    CANVASBUS_SECRET: ${CANVASBUS_SECRET:?put the output of openssl rand -hex 32 in .env}
    CANVASBUS_REDIS: redis://:${REDIS_PASSWORD:?put the output of openssl rand -hex 32 in .env}@redis:6379
    CANVASBUS_DRAIN_SECONDS: "5"
    # Only the proxy can reach a hub, so its X-Forwarded-For is trusted.
    FORWARDED_ALLOW_IPS: "*"
  depends_on:
    redis: { condition: service_healthy }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 30s
  restart: unless-stopped

services:
  hub1: *hub
  hub2: *hub

  redis:
    image: redis:8-alpine
    command: [redis-server, /etc/redis.conf, --requirepass, "${REDIS_PASSWORD}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes:
      - ./deploy/redis.conf:/etc/redis.conf:ro
      - redis:/data
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 2s
      start_period: 5m
    restart: unless-stopped

  proxy:
    image: nginx:stable-alpine
    user: nginx
    ports: ["${PROXY_ADDRESS:-127.0.0.1:8000}:8080"]
    volumes:
      - ./deploy/nginx.conf:/etc/nginx/nginx.conf:ro
    depends_on:
      hub1: { condition: service_healthy }
      hub2: { condition: service_healthy }
    ulimits:
      nofile: 65536
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
      interval: 5s
    restart: unless-stopped

volumes:
  redis:
