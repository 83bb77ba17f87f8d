#!/bin/sh
# Records the runs that every later release must open: as exported JSON, and as
# the rows of a store. Run it from the repository's root, once per format, before
# the release that introduces the format. A released recording never changes.
#
#   store/testdata/record.sh store/testdata/format1
set -eu

out=${1:?name the directory to record into}
work=$(mktemp -d)
server=
trap '[ -z "$server" ] || { kill "$server"; wait "$server"; }; rm -rf "$work"' EXIT

unset LOCKLAB_STORE_URL LOCKLAB_POSTGRES_URL LOCKLAB_REDIS_URL
export LOCKLAB_DATA_DIR="$work/data"
go build -o "$work/locklab" .
mkdir -p "$out"

# It keeps Postgres up for pg_dump.
"$work/locklab" serve --listen 127.0.0.1:0 >/dev/null &
server=$!

record() {
	name=$1
	shift
	"$work/locklab" run "$@" >/dev/null
	"$work/locklab" export last --format json >"$out/$name.json"
}

record incident --preset lease-expiry --title '선착순 쿠폰: the lease ran out' --tags incident,fixture
record sweep --strategies optimistic,redis-stream --sweep workers=8,2 --stock 20 --requests 60 --pool-size 10 \
	--rate 2000 --bystander-rate 200 --require-p99 50ms --notes 'Open-loop arrivals, bystanders and write-behind.'
record limit --strategies atomic --find-limit --require-p99 20ms --workers 1 --pool-size 2 --work 5ms --repeats 1

# Where runner/embedded puts a data directory's sockets.
sockets=/tmp/locklab-$(id -u)-$(printf %s "$(realpath "$LOCKLAB_DATA_DIR")" | sha256sum | cut -c 1-16)/postgres

# Comments and psql's own commands are dropped, so that a driver can run the rest.
"$(pg_config --bindir)/pg_dump" --host "$sockets" --username locklab --schema locklab --inserts --no-owner --no-privileges locklab >"$work/dump"
grep -v -e '^--' -e '^[\]' -e '^SET ' -e '^$' "$work/dump" >"$out/store.sql"
