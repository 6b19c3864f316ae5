# llama.cpp's arm64 release is built on Ubuntu 24.04, whose libraries are newer than bookworm's.
ARG BASE=node:24-trixie-slim

FROM ${BASE} AS dependencies
WORKDIR /opt/paddock
COPY package.json package-lock.json .npmrc ./
# Temporal's package holds its native library for every platform.
RUN npm ci --omit=dev --no-audit --no-fund \
 && find node_modules/@temporalio/core-bridge/releases -mindepth 1 -maxdepth 1 \
      ! -name "$(uname -m)-unknown-linux-gnu" -exec rm -r {} +

# What this makes is JavaScript, the same for every platform.
FROM --platform=$BUILDPLATFORM ${BASE} AS build
WORKDIR /opt/paddock
COPY package.json package-lock.json .npmrc ./
RUN npm ci --no-audit --no-fund
COPY tsconfig.json ./
COPY scripts scripts
COPY src src
RUN npm run build

FROM --platform=$BUILDPLATFORM ${BASE} AS llama
ARG TARGETARCH
ARG LLAMA_BUILD=11669
# For another build: the digest that its release page shows for the archive.
ARG LLAMA_SHA256=
ARG RELEASES_URL=https://github.com
RUN apt-get update && apt-get install --yes --no-install-recommends ca-certificates curl
WORKDIR /opt/llama.cpp
RUN case "$TARGETARCH" in \
      amd64) arch=x64; published=cf07c1c112d709bd67e522017471de57ed0ec8bea031d732c5422351c07f65ac ;; \
      arm64) arch=arm64; published=9ac6fda2058d35677608a06f751a50122ddfa4ce0ddb7f084466b8e79b6d4a99 ;; \
      *) echo "Build with BuildKit, for amd64 or arm64, not \"$TARGETARCH\"." >&2; exit 1 ;; \
    esac \
 && curl --fail --location --retry 3 --output /tmp/llama.tar.gz \
      "${RELEASES_URL}/ggml-org/llama.cpp/releases/download/b${LLAMA_BUILD}/llama-b${LLAMA_BUILD}-bin-ubuntu-${arch}.tar.gz" \
 && if [ -z "$LLAMA_SHA256" ] && [ "$LLAMA_BUILD" != 11669 ]; \
    then echo "Build $LLAMA_BUILD is not checked: give its digest in LLAMA_SHA256." >&2; \
    else echo "${LLAMA_SHA256:-$published}  /tmp/llama.tar.gz" | sha256sum --check; fi \
 && tar -xzf /tmp/llama.tar.gz --strip-components=1 --no-same-owner

FROM ${BASE}
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates libgomp1 libssl3t64 tini \
 && rm -rf /var/lib/apt/lists/*

# The programs find their libraries, and the backend for the node's CPU, in their own folder.
COPY --from=llama /opt/llama.cpp /opt/llama.cpp
WORKDIR /opt/paddock
COPY --from=dependencies /opt/paddock/node_modules node_modules
COPY --from=build /opt/paddock/dist dist
COPY package.json LICENSE ./
COPY bin bin
COPY assets assets
COPY examples examples
RUN chmod -R a+rX package.json bin assets examples \
 && chmod a+x bin/paddock.js \
 && ln -s /opt/paddock/bin/paddock.js /usr/local/bin/paddock

ENV PATH=/opt/llama.cpp:$PATH HOME=/tmp NODE_ENV=production
USER 65534:65534
WORKDIR /tmp

# A library that does not resolve must fail the build, not a pod.
RUN paddock --version && llama-server --version \
 && node --require /opt/paddock/node_modules/@temporalio/core-bridge --eval '' \
 && ldd /opt/llama.cpp/libggml-cpu*.so \
  | awk '/not found/ { print; missing = 1 } END { exit missing || !NR }'

# tini passes signals on, and reaps the processes that lose their parent.
ENTRYPOINT ["tini", "--"]
CMD ["paddock", "worker"]
