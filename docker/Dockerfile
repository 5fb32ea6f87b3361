# The runtime and `watch` for arm64 boards, without PyTorch. Every step runs on the build host's own CPU:
# arm64 packages and wheels are only downloaded and unpacked, so building needs no emulator.
ARG BUILD_BASE=debian:12-slim

FROM --platform=$BUILDPLATFORM ${BUILD_BASE} AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates python3-pip

# Debian's arm64 Python and a shell. An empty package database makes apt fetch every dependency.
RUN mkdir -p /arm/lists/partial /arm/debs/partial /image/var/lib/dpkg/status.d && touch /arm/status \
    && set -- -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::status=/arm/status \
        -o Dir::State::lists=/arm/lists -o Dir::Cache::archives=/arm/debs \
    && apt-get "$@" update \
    && apt-get "$@" install -y --download-only --no-install-recommends \
        base-files ca-certificates coreutils dash libstdc++6 python3 \
    && for deb in /arm/debs/*.deb; do \
        dpkg-deb -x "$deb" /image; \
        dpkg-deb -f "$deb" > "/image/var/lib/dpkg/status.d/$(dpkg-deb -f "$deb" Package)"; \
    done \
    && rm -rf /image/usr/share/locale /image/usr/share/man /image/usr/share/info \
    && find /image/usr/share/doc -type f ! -name copyright -delete \
    && cat /image/usr/share/ca-certificates/mozilla/*.crt > /image/etc/ssl/certs/ca-certificates.crt \
    && echo 'edgecount:x:1000:1000::/home/edgecount:/bin/sh' > /image/etc/passwd \
    && echo 'edgecount:x:1000:' > /image/etc/group \
    && install -d -o 1000 -g 1000 /image/home/edgecount /image/data

# PyAV bundles code under the GPL: see NOTICE.
# The libraries come before our source, so that a change to it reuses this layer.
# Left out: MNN's converter, ONNX Runtime's C library and tools, NumPy's tests, and type stubs.
ENV SITE=/image/usr/local/lib/python3.11/dist-packages
COPY pyproject.toml /src/
RUN python3 -c "import tomllib; project = tomllib.load(open('/src/pyproject.toml', 'rb'))['project']; \
print(*project['dependencies'], *project['optional-dependencies']['live'], sep='\n')" \
        > /src/requirements.txt \
    && pip install --no-cache-dir --no-compile --target "$SITE" --only-binary=:all: \
        --platform manylinux_2_28_aarch64 --platform manylinux2014_aarch64 -r /src/requirements.txt \
    && cd "$SITE" \
    && rm -rf bin _tools.*.so MNN/tools onnxruntime/capi/libonnxruntime.so* \
        onnxruntime/quantization onnxruntime/tools onnxruntime/transformers \
    && find numpy -type d -name tests -prune -exec rm -rf {} + \
    && find . -name '*.pyi' -delete \
    && python3 -m compileall -q -s /image -p / /image/usr/lib/python3.11 "$SITE"

COPY . /src/
RUN pip install --no-cache-dir --no-compile --no-deps --target /edgecount /src \
    && mv /edgecount/bin/edgecount /edgecount.sh && rmdir /edgecount/bin \
    && find /edgecount -name '*.safetensors' -delete \
    && python3 -m compileall -q -s /edgecount -p "${SITE#/image}" /edgecount

FROM --platform=linux/arm64 scratch
COPY --from=build /image/ /
COPY --from=build /edgecount/ /usr/local/lib/python3.11/dist-packages/
COPY --from=build /edgecount.sh /usr/local/bin/edgecount
COPY docker/NOTICE /usr/share/doc/edgecount/NOTICE
ENV PATH=/usr/local/bin:/usr/bin:/bin HOME=/home/edgecount LANG=C.UTF-8 ORT_DISABLE_TELEMETRY=1 \
    SSL_CERT_FILE=/etc/ssl/certs/ca-certificates.crt
USER 1000:1000
WORKDIR /data
ENTRYPOINT ["edgecount"]
CMD ["--help"]
