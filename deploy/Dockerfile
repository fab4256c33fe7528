# The image for kubernetes.yaml. From the repository's root:
#   make && docker build -f deploy/Dockerfile -t REGISTRY/heaptap build
FROM busybox:1.37
COPY heaptap /usr/local/bin/
COPY libheaptap.so /usr/local/lib/heaptap/
USER 1000
ENTRYPOINT ["heaptap"]
