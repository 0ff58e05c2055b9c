# An API, two workers, PostgreSQL and SeaweedFS. It needs three secrets, of letters and digits:
#   for name in ADMIN_TOKEN LAKE_SECRET DATABASE_PASSWORD; do echo "$name=$(openssl rand -hex 24)"; done > deploy/.env
#   docker compose --file deploy/compose.yaml up --build
# The API is then at localhost:8080, with ADMIN_TOKEN as its key. It sees no file of the host's: put
# files in the S3 bucket `lake` at localhost:9000, with the access key diffgate and LAKE_SECRET.
# For some 15 s after it starts, SeaweedFS holds writes back.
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
    LAKE_ENDPOINT: http://store:9000
    LAKE_SECRET: ${LAKE_SECRET:?}
    ADMIN_TOKEN: ${ADMIN_TOKEN:?}
  volumes:
    - ./diffgate.toml:/etc/diffgate/diffgate.toml:ro
    # For spill files: each container has its own.
    - /var/lib/diffgate
  tmpfs: [/tmp]
  depends_on:
    postgres: {condition: service_healthy}
    bucket: {condition: service_completed_successfully}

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

  store:
    image: &seaweedfs chrislusf/seaweedfs:4.18
    restart: unless-stopped
    stop_grace_period: 1m
    command:
      - server
      - -dir=/data
      - -master.telemetry=false
      # Its other parts ask for no key, so only S3 listens outside the container.
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port=9000
      - -s3.port.iceberg=0
      # It takes disk as it needs it, for as long as there is some.
      - -volume.max=0
      - -master.volumePreallocate=false
      - -master.volumeSizeLimitMB=256
    environment:
      AWS_ACCESS_KEY_ID: diffgate
      AWS_SECRET_ACCESS_KEY: ${LAKE_SECRET:?}
    ports: ["127.0.0.1:9000:9000"]
    volumes: ["store:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9000/healthz"]
      interval: 2s
      retries: 60

  # Makes the bucket, unless it is there, and ends.
  bucket:
    image: *seaweedfs
    network_mode: service:store
    entrypoint: [sh, -c]
    command:
      - |
        ask() { echo "$$1" | weed shell -master=127.0.0.1:9333; }
        is_there() { ask s3.bucket.list | grep -q '[[:space:]]lake[[:space:]]'; }
        is_there || { ask 's3.bucket.create -name lake' && is_there; }
    depends_on:
      store: {condition: service_healthy}

volumes:
  postgres:
  store:
