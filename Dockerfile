FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -o /locklab .

# The image holds no Postgres or Redis: give it their URLs, as docker-compose.yml does.
FROM alpine:3.22
RUN adduser -D -u 10001 locklab
COPY --from=build /locklab /usr/local/bin/locklab
USER locklab
EXPOSE 8080
ENTRYPOINT ["locklab"]
CMD ["serve", "--listen", "0.0.0.0:8080"]
