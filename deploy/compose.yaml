# An API, two workers, PostgreSQL and MinIO. It needs three secrets, of letters and digits:
#   for name in ADMIN_TOKEN LAKE_SECRET DATABASE_PASSWORD; do echo "$name=$(openssl rand -hex 24)"; done > deploy/.env
#   docker compose --file deploy/compose.yaml up --build
# The API is then at localhost:8080, with ADMIN_TOKEN as its key. It sees no file of the host's: put
# files in the bucket `lake` at localhost:9000, as the user diffgate with LAKE_SECRET.
name: diffgate

x-diffgate: &diffgate
  build: ..
  restart: unless-stopped
  stop_grace_period: 30s
  mem_limit: 1280m
  read_only: true
  cap_drop: [ALL]
  environment:
    DATABASE_URL: postgres://diffgate:${DATABASE_PASSWORD:?}@postgres:5432/diffgate
    LAKE_ENDPOINT: http://minio:9000
    LAKE_SECRET: ${LAKE_SECRET:?}
    ADMIN_TOKEN: ${ADMIN_TOKEN:?}
  volumes:
    - ./diffgate.toml:/etc/diffgate/diffgate.toml:ro
    # For spill files: each container has its own.
    - /var/lib/diffgate
  tmpfs: [/tmp]
  depends_on:
    postgres: {condition: service_healthy}
    minio: {condition: service_healthy}

services:
  api:
    <<: *diffgate
    command: [serve, --workers=0]
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *diffgate
    command: [worker]
    deploy: {replicas: 2}

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: diffgate
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=diffgate]
      interval: 2s
      retries: 30

  minio:
    image: ${MINIO_IMAGE:-minio/minio:RELEASE.2025-09-07T16-13-09Z}
    restart: unless-stopped
    # A folder at the top of its drive is a bucket.
    entrypoint: [sh, -c, "mkdir -p /data/lake && exec minio server /data"]
    environment:
      MINIO_ROOT_USER: diffgate
      MINIO_ROOT_PASSWORD: ${LAKE_SECRET:?}
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["minio:/data"]
    healthcheck:
      test: [CMD, mc, ready, local]
      interval: 2s
      retries: 30

volumes:
  postgres:
  minio:
