# From the root of a checkout: docker build -f examples/Dockerfile -t my-job .
# Then: docker run --gpus all --shm-size=8g my-job

# To compile nothing, name a cuda-preflight image: --build-arg PREFLIGHT_IMAGE=IMAGE
ARG PREFLIGHT_IMAGE
# An old Debian, so that the program also runs in images with an old glibc.
ARG RUST_IMAGE=docker.io/library/rust:1-bullseye
ARG BASE_IMAGE=docker.io/library/python:3.12-slim

FROM $RUST_IMAGE AS build
WORKDIR /source
COPY . .
RUN cargo install --locked --path . --root /built && cp /built/bin/cuda-preflight /

# The default is here, because buildah 1.28 skips a stage that only an ARG's default names.
FROM ${PREFLIGHT_IMAGE:-build} AS preflight

FROM $BASE_IMAGE
COPY --from=preflight /cuda-preflight /usr/local/bin/
ARG PACKAGES=torch
RUN pip install --no-cache-dir $PACKAGES
ENV CUDA_PREFLIGHT_MIN_VRAM=14GiB
# There is no GPU while it builds, so check the packages against the machine that will run it.
RUN cuda-preflight --assume gpu=H100 --assume driver=580.95.05
# If the base image has an entrypoint, keep it first. For NGC's images:
# ENTRYPOINT ["/opt/nvidia/nvidia_entrypoint.sh", "cuda-preflight", "run", "--"]
ENTRYPOINT ["cuda-preflight", "run", "--"]
CMD ["python", "-c", "print('Your job goes here.')"]
