# docs/operations.md shows how to use this image, and says how far it is tested.
FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -tags timetzdata -ldflags=-s -o /image/riffle . \
    && install -D -m 644 /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/ca-certificates.crt \
    && install -m 644 LICENSE /image/LICENSE \
    && install -d -m 1777 /image/tmp

FROM scratch
COPY --from=build /image/ /
USER 65532:65532
WORKDIR /app
ENV RIFFLE_LISTEN=:8080
EXPOSE 8080
ENTRYPOINT ["/riffle"]
CMD ["serve"]
