package mysql

import (
	"strings"
	"testing"
)

func TestWhatIsNoMySQLAddressIsRefusedWithTheFix(t *testing.T) {
	for address, fix := range map[string]string{
		"jdbc:mysql://db:3306/shop?user=me&password=s3cret": "leave out jdbc:",
		"mysql+pymysql://me:s3cret@db/shop":                 "leave out the +",
		"me:s3cret@tcp(db:3306)/shop":                       "mysql://",
		"postgres://me:s3cret@db/shop":                      "mysql://",
		"mysql://me:12/s3cret@db/shop":                      "percent-encoded",
		"mysql://me:a@b/s3cret@db/shop":                     "percent-encoded",
		"mysql://me:a@b#s3cret@db/shop":                     "percent-encoded",
		"mysql://me:a@b?s3cret@db/shop":                     "percent-encoded",
		"mysql://me:s3cret@/shop":                           "mysql://",
		"mysql://me@db/shop?password=s3cret":                "leave out all options but",
		"mysql://me@db/shop?ssl-mode=s3cret":                "VERIFY_CA",
		"mysql://me@db/shop?ssl-ca=s3cret":                  "no readable file",
	} {
		if _, err := Config(address); err == nil || !strings.Contains(err.Error(), fix) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: error %v, want %q and no password", address, err, fix)
		}
	}
}

func TestURLsAreRead(t *testing.T) {
	type reading struct {
		address             string
		encrypted, optional bool
	}
	for address, want := range map[string]reading{
		"mysql://me:p%40ss@db/shop":                        {"db:3306", true, true},
		"mariadb://me:p%40ss@[::1]:3307?ssl-mode=REQUIRED": {"[::1]:3307", true, false},
		"mysql://me:p%40ss@db/shop?tls=false":              {"db:3306", false, false},
		"mysql://me:p%40ss@/?socket=/run/my.sock":          {"/run/my.sock", false, false},
	} {
		c, err := Config(address)
		if err != nil || c.Passwd != "p@ss" || (reading{c.Addr, c.TLS != nil, c.AllowFallbackToPlaintext}) != want {
			t.Errorf("%s: %+v, %v", address, c, err)
		}
	}
}
