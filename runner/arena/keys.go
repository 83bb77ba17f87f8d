package arena

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"github.com/redis/rueidis"

	"locklab/runner/spec"
)

// keysPerCall keeps any one command short on a server that others use.
const keysPerCall = 2000

// Rewind puts an arena's keys back as they were seeded, in one step.
func Rewind(ctx context.Context, client rueidis.Client, name Name, layout Layout, s spec.Settings) error {
	keys, err := findKeys(ctx, client, name)
	if err != nil {
		return fmt.Errorf("list the trial's keys in Redis: %w", err)
	}
	return seedKeys(ctx, client, name, layout, s, keys)
}

func seedKeys(ctx context.Context, client rueidis.Client, name Name, layout Layout, s spec.Settings, replacing []string) error {
	script := rueidis.NewLuaScriptNoSha(`
		local prefix, items, stock = KEYS[1], tonumber(ARGV[1]), ARGV[2]
		for i = 2, #KEYS do redis.call('UNLINK', KEYS[i]) end
		` + layout.RedisSeed + `
		return 1`)
	keys := append([]string{name.Key("")}, replacing...)
	if err := script.Exec(ctx, client, keys, []string{strconv.Itoa(s.Items), strconv.Itoa(s.Stock)}).Error(); err != nil {
		return fmt.Errorf("seed the trial's keys in Redis: %w", err)
	}
	return nil
}

func dropKeys(ctx context.Context, client rueidis.Client, name Name) error {
	keys, err := findKeys(ctx, client, name)
	if err != nil {
		return err
	}
	for some := range slices.Chunk(keys, keysPerCall) {
		if err := client.Do(ctx, client.B().Unlink().Key(some...).Build()).Error(); err != nil {
			return err
		}
	}
	return nil
}

// scan runs in a script because, on a cluster, the script's key takes it to
// the one node that has the arena.
var scan = rueidis.NewLuaScript(`return redis.call('SCAN', ARGV[1], 'MATCH', KEYS[1] .. '*', 'COUNT', ARGV[2])`)

func findKeys(ctx context.Context, client rueidis.Client, name Name) ([]string, error) {
	var keys []string
	for cursor := uint64(0); ; {
		args := []string{strconv.FormatUint(cursor, 10), strconv.Itoa(keysPerCall)}
		page, err := scan.Exec(ctx, client, []string{name.Key("")}, args).AsScanEntry()
		if err != nil {
			return nil, err
		}
		keys = append(keys, page.Elements...)
		if cursor = page.Cursor; cursor == 0 {
			return keys, nil
		}
	}
}
