# From the repository's root: docker build -f deploy/container/Dockerfile -t kiln .
ARG BASE=debian:12-slim

FROM ${BASE} AS build
WORKDIR /src
COPY tools/packages.txt tools/
RUN apt-get update \
 && xargs -a tools/packages.txt apt-get install -y --no-install-recommends
COPY . .
ARG JOBS
RUN cmake -S . -B build -G Ninja -DCMAKE_UNITY_BUILD=ON -DKILN_BUILD_TESTS=OFF \
 && cmake --build build --parallel "${JOBS:-$(nproc)}" --target package

FROM ${BASE}
COPY --from=build /src/build/kiln_*.deb /tmp/
RUN groupadd --gid 10001 kiln \
 && useradd --uid 10001 --gid kiln --home-dir /var/cache/kiln --shell /usr/sbin/nologin kiln \
 && apt-get update \
 && apt-get install -y --no-install-recommends /tmp/kiln_*.deb pocl-opencl-icd \
 && rm -rf /tmp/kiln_*.deb /var/lib/apt/lists/* \
 && install -d -o kiln -g kiln -m 0750 /run/kiln /var/cache/kiln
# The container toolkit mounts the OpenCL driver for "compute". Some clusters put it in
# /usr/local/nvidia.
ENV NVIDIA_DRIVER_CAPABILITIES=compute,utility \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64:/usr/local/nvidia/lib \
    KILN_ADDRESS=unix:/run/kiln/kiln.sock \
    XDG_CACHE_HOME=/var/cache/kiln
USER 10001:10001
VOLUME ["/run/kiln", "/var/cache/kiln"]
HEALTHCHECK --interval=10s --start-period=5m CMD ["kiln", "health"]
ENTRYPOINT ["kilnd"]
CMD ["--config=/etc/kiln/kilnd.conf"]
