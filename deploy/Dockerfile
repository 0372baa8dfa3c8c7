# From the repository's root: docker build -f deploy/Dockerfile -t ambit .
FROM rust:1-bookworm AS build
WORKDIR /source
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/source/target \
    cargo build --release --locked --bin ambit && cp target/release/ambit /ambit

# An upstream with a `command` runs in this container, so add what it needs in an image of your own.
FROM debian:bookworm-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --user-group --home-dir /var/lib/ambit ambit \
    && install -d -o ambit -g ambit -m 0700 /var/lib/ambit
COPY --from=build /ambit /usr/local/bin/ambit
USER 10001:10001
ENV AMBIT_DATA=/var/lib/ambit
VOLUME /var/lib/ambit
WORKDIR /etc/ambit
EXPOSE 7420
ENTRYPOINT ["ambit"]
# It refuses to start until it is also given --tls-cert and --tls-key, or --public-url.
CMD ["serve", "--listen", "0.0.0.0:7420"]
