# Two nodes on one PostgreSQL, for a proxy on this host that has TLS. See docs/operating.md.
name: ambit

x-node: &node
  build: { context: .., dockerfile: deploy/Dockerfile }
  command:
    - serve
    - --listen=0.0.0.0:7420
    - --public-url=${AMBIT_PUBLIC_URL:?the https:// address of your proxy}
  environment:
    # A superuser, so Ambit makes a restricted role and serves as that. The network is private.
    AMBIT_DATABASE: postgres://postgres:${POSTGRES_PASSWORD:?letters and digits}@postgres/ambit?sslmode=disable
  volumes:
    - ${AMBIT_POLICY:?the folder with ambit.yaml and ambit.lock}:/etc/ambit:ro
    - keys:/var/lib/ambit
  networks: [default, database]
  depends_on:
    postgres: { condition: service_healthy }
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  stop_grace_period: 60s
  restart: unless-stopped

services:
  node1:
    <<: *node
    ports: ["127.0.0.1:7421:7420"]
  node2:
    <<: *node
    ports: ["127.0.0.1:7422:7420"]
  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: ambit
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?letters and digits}
    volumes: [database:/var/lib/postgresql/data]
    networks: [database]
    healthcheck:
      # Over TCP, since the server that sets a new database up listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30
    restart: unless-stopped

networks:
  database: { internal: true }

volumes:
  database:
  # Nothing in the database can be read without these. Keep a copy elsewhere.
  keys:
