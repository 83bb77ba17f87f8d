package redis

import (
	"strings"
	"testing"
)

func TestWhatIsNoRedisURLIsRefused(t *testing.T) {
	for address, valid := range map[string]bool{
		"redis://:s3cret@cache:6379/1": true, "rediss://cache": true, "unix://me:s3cret@/run/redis.sock": true,
		"cache:6379": false, "redis:cache:6379": false, "redis:/1": false, "redis://": false, "redis://:s3cret@": false,
		`"redis://:s3cret@cache"`: false, "redis+sentinel://:s3cret@cache": false, "REDIS_URL=redis://:s3cret@cache": false,
		"redis://cache,password=s3cret": false, "unix://run/redis.sock": false, "redis://me:12?s3cret@cache": false,
	} {
		if _, err := Option(address, nil); (err == nil) != valid || err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: error %v", address, err)
		}
	}
}
