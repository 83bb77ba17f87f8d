package arena

import (
	"strings"
	"testing"
)

func TestWhatIsNoPostgresAddressIsRefusedWithTheFix(t *testing.T) {
	for address, fix := range map[string]string{
		"jdbc:postgresql://db:5432/shop?user=me&password=s3cret": "leave out jdbc:",
		"jdbc:postgresql://db/shop":                              "leave out jdbc:",
		"postgresql+psycopg://me:s3cret@db/shop?sslmode=require": "leave out the +",
		`"postgres://db/shop?password=s3cret"`:                   "leave out the quotes",
		`'host=db password=s3cret'`:                              "leave out the quotes",
		"DATABASE_URL=postgres://me:s3cret@db/shop":              "before the first =",
		"dbname=postgres://db/shop?password=s3cret":              "before the first =",
		"db:5432/shop":                                   "postgres://",
		"db:5432/shop?password=s3cret":                   "postgres://",
		"POSTGRES://db/shop?password=s3cret":             "postgres://",
		"postgres:/db/shop?password=s3cret":              "postgres://",
		"mysql://db/shop?password=s3cret":                "postgres://",
		"Host=db;Username=me;Password=s3cret":            "postgres://",
		"host=db;password=s3cret":                        "postgres://",
		"host=db,password=s3cret":                        "postgres://",
		"server=db password=s3cret":                      "postgres://",
		"postgres://db/shop&password=s3cret":             "postgres://",
		"hostaddr=192.0.2.1 dbname=shop password=s3cret": "as host",
	} {
		_, err := ParsePostgresURL(address, LeastPostgres)
		if err == nil || !strings.Contains(err.Error(), fix) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: error %v, want %q and no password", address, err, fix)
		}
	}
}

func TestURLsAndKeywordsAreRead(t *testing.T) {
	for _, address := range []string{
		"postgres://me:p%40ss@db:5432/shop?sslmode=disable",
		"postgresql://me%40corp@db,standby/shop",
		"host=db dbname=shop",
		`application_name=x host = db password='a b\' c=d;e=f' dbname=shop options='-c work_mem=8MB'`,
	} {
		if config, err := ParsePostgresURL(address, LeastPostgres); err != nil || config.ConnConfig.Host != "db" || config.ConnConfig.Database != "shop" {
			t.Errorf("%s: %v", address, err)
		}
	}
}

func TestWhatIsNoRedisURLIsRefused(t *testing.T) {
	for address, valid := range map[string]bool{
		"redis://:s3cret@cache:6379/1": true, "rediss://cache": true, "unix://me:s3cret@/run/redis.sock": true,
		"cache:6379": false, "redis:cache:6379": false, "redis:/1": false, "redis://": false, "redis://:s3cret@": false,
		`"redis://:s3cret@cache"`: false, "redis+sentinel://:s3cret@cache": false, "REDIS_URL=redis://:s3cret@cache": false,
		"redis://cache,password=s3cret": false, "unix://run/redis.sock": false, "redis://me:12?s3cret@cache": false,
	} {
		if _, err := parseRedisURL(address); (err == nil) != valid || err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: error %v", address, err)
		}
	}
}

func TestVersionsCompareByNumber(t *testing.T) {
	for version, want := range map[Version]bool{"7.0.5": true, "7.0.15": true, "10.0.0": true, "7.0.4": false, "6.2.14": false, "": false} {
		if version.AtLeast(7, 0, 5) != want {
			t.Errorf("%q at least 7.0.5: want %v", version, want)
		}
	}
}
