# Any image with Go, a shell and CA certificates can build it.
ARG BUILDER=docker.io/library/golang:1.27

FROM --platform=$BUILDPLATFORM ${BUILDER} AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS
ARG TARGETARCH
ARG VERSION=devel
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -pgo cmd/api/cpu.pgo -trimpath -ldflags "-s -w -X main.release=$VERSION" -o /out/tollboard ./cmd/api \
 && mkdir /out/data

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /out/tollboard /usr/local/bin/tollboard
COPY --from=build --chown=65532:65532 /out/data /data
USER 65532:65532
# The service exits with an error on this address unless a token is set.
ENV PATH=/usr/local/bin TOLLBOARD_HTTP=:8080 TOLLBOARD_DATA_DIR=/data TOLLBOARD_LOG_FORMAT=json
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=5s --start-period=5m CMD ["tollboard", "health"]
ENTRYPOINT ["tollboard"]
