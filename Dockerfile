FROM --platform=$BUILDPLATFORM golang:1.26.6-alpine3.23 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH VERSION=dev
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -ldflags "-s -w -X main.release=$VERSION" \
    -o /out/ ./cmd/scalesync ./internal/testing/awssim/cmd/awssim \
    ./internal/testing/gcpsim/cmd/gcpsim ./internal/testing/azuresim/cmd/azuresim

FROM alpine:3.23 AS base
# ssh refuses to run for a user with no entry in /etc/passwd. tini reaps the
# children that a killed git leaves behind.
RUN apk add --no-cache git openssh-client tini \
    && addgroup -g 10001 scalesync \
    && adduser -D -u 10001 -G scalesync -h /var/lib/scalesync scalesync

# The helpers of docker-compose.yml. A new volume takes its owner from /lab/repo.
FROM base AS lab
RUN install -d -o scalesync -g scalesync /lab/repo
COPY --from=build /out/awssim /out/gcpsim /out/azuresim /usr/local/bin/
USER 10001:10001

FROM base
COPY --from=build /out/scalesync /usr/local/bin/
USER 10001:10001
ENV STATE_DIRECTORY=/var/lib/scalesync
VOLUME /var/lib/scalesync
EXPOSE 9464
ENTRYPOINT ["/sbin/tini", "--", "scalesync"]
CMD ["run"]
