package postgres

import (
	"strings"
	"testing"

	"locklab/runner/target"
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
		_, err := ParseURL(address, target.LeastPostgres)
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
		if config, err := ParseURL(address, target.LeastPostgres); err != nil || config.ConnConfig.Host != "db" || config.ConnConfig.Database != "shop" {
			t.Errorf("%s: %v", address, err)
		}
	}
}
