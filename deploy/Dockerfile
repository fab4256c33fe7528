# The image for kubernetes.yaml. Its agent is the portable one, which needs only glibc 2.17: a JVM
# does not start if it cannot load the library. From the repository's root, for amd64 or arm64:
#   make build/release/amd64/heaptap build/release/amd64/libheaptap.so
#   docker build --platform linux/amd64 -f deploy/Dockerfile -t REGISTRY/heaptap build/release
FROM busybox:1.37
ARG TARGETARCH
COPY ${TARGETARCH:-amd64}/heaptap /usr/local/bin/
COPY ${TARGETARCH:-amd64}/libheaptap.so /usr/local/lib/heaptap/
USER 1000
ENTRYPOINT ["heaptap"]
