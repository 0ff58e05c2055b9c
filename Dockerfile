# Optional parts, by build argument:
#   DRIVERS="duckdb snowflake"                     the ADBC drivers, in /opt/drivers
#   DBT="dbt-core==1.11.16 dbt-postgres==1.11.0"   dbt and its adapters, on the path
FROM rust:1.94-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/source/target \
    cargo build --release --locked && cp target/release/diffgate /usr/local/bin

FROM mambaorg/micromamba:2.3.2 AS extras
ARG DRIVERS=""
ARG DBT=""
# This stage is thrown away.
# hadolint ignore=DL3002
USER 0
COPY deploy/install-extras /install-extras
RUN /install-extras /opt

FROM debian:bookworm-slim
# Certificates should be the newest. The configuration is empty until one is mounted over it.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home diffgate \
    && install --directory --owner diffgate /var/lib/diffgate /srv/files \
    && install -D --mode 644 /dev/null /etc/diffgate/diffgate.toml
COPY --from=extras /opt/ /opt/
COPY --from=build /usr/local/bin/diffgate /usr/local/bin/
ENV PATH=$PATH:/opt/bin \
    DIFFGATE_CONFIG=/etc/diffgate/diffgate.toml \
    DIFFGATE_DATA_DIR=/var/lib/diffgate \
    DIFFGATE_ROOT=/srv/files \
    DIFFGATE_LISTEN=0.0.0.0:8080 \
    DIFFGATE_WORKER_LISTEN=0.0.0.0:8080
USER 10001:10001
WORKDIR /srv/files
EXPOSE 8080
# tini reaps what a killed dbt leaves.
ENTRYPOINT ["tini", "--", "diffgate"]
CMD ["serve"]
