FROM golang:1.27-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /locklab .

# The image holds no Postgres, Redis or MySQL: give it their URLs, as docker-compose.yml does.
FROM alpine:3.22
RUN adduser -D -u 10001 locklab && install -d -o locklab -g locklab -m 700 /data
COPY --from=build /locklab /usr/local/bin/locklab
USER locklab
# It holds the token. As a volume, it can be written even in a read-only container.
ENV LOCKLAB_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["locklab"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
