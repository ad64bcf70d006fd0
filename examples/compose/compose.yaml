# Two Tollboard nodes that share one Valkey. From this directory:
#
#   export TOLLBOARD_TOKEN=$(openssl rand -hex 24) VALKEY_PASSWORD=$(openssl rand -hex 24)
#   docker compose up --build
#
# The nodes listen on localhost:8080 and localhost:8081, and share their limits and scores.
name: tollboard

x-node: &node
  build: ../..
  restart: unless-stopped
  environment:
    TOLLBOARD_STORE: redis://:${VALKEY_PASSWORD:?set VALKEY_PASSWORD}@valkey:6379
    TOLLBOARD_TOKEN: ${TOLLBOARD_TOKEN:?set TOLLBOARD_TOKEN}
  depends_on:
    valkey: {condition: service_healthy}

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:8080:8080"]

  node2:
    <<: *node
    ports: ["127.0.0.1:8081:8080"]

  valkey:
    image: valkey/valkey:9
    restart: unless-stopped
    # With no replica to acknowledge a score, only fsync makes it durable.
    command:
      - valkey-server
      - --requirepass
      - ${VALKEY_PASSWORD}
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --maxmemory
      - 1gb
      - --maxmemory-policy
      - noeviction
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD}
    healthcheck:
      test: [CMD-SHELL, valkey-cli ping | grep -q PONG]
      interval: 2s
      retries: 30
    volumes: ["valkey:/data"]

volumes:
  valkey:
