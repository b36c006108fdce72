# Built by `make image`. The context is target/image, where `make stage` fills a folder for each architecture.
FROM scratch
ARG TARGETARCH
LABEL org.opencontainers.image.title="planwatch" \
      org.opencontainers.image.description="Says which nodes a system-upgrade-controller Plan will not upgrade, and why" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY ${TARGETARCH}/planwatch ${TARGETARCH}/LICENSE ${TARGETARCH}/THIRD-PARTY-NOTICES* /
# A number, since the kubelet cannot check runAsNonRoot against a name.
USER 65532:65532
EXPOSE 8080
ENTRYPOINT ["/planwatch"]
CMD ["run", "--listen=:8080"]
