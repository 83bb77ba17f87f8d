// Package mysql holds what is particular to MySQL and MariaDB as a server under test.
package mysql

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"locklab/runner/target"
)

const connectTimeout = 10 * time.Second

// options are those that a URL may have. The ssl ones are spelt as the mysql client's, and tls as Go's driver's.
var options = []string{"socket", "ssl-mode", "ssl-ca", "ssl-cert", "ssl-key", "tls"}

// Config reads mysql://user:password@host:3306/database, or mysql://user@/?socket=/path, so that no error,
// now or on connecting, quotes the password. The database is left out: locklab works only in those that it makes.
func Config(address string) (*mysql.Config, error) {
	config, err := parseURL(address)
	if err != nil {
		return nil, fmt.Errorf("the MySQL URL is not valid: %w", err)
	}
	return config, nil
}

func parseURL(address string) (*mysql.Config, error) {
	misspelt := target.Misspelt(address, "mysql://user:password@host:3306/database")
	u, err := url.Parse(address)
	// An unescaped character pushes the rest of the password into another part, and the @ with it.
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.User.Username() == "" || u.Fragment != "" || strings.Contains(u.Path, "@") {
		return nil, misspelt
	}
	given, err := url.ParseQuery(u.RawQuery)
	if err != nil || u.Hostname() == "" && given.Get("socket") == "" {
		return nil, misspelt
	}
	for name := range given {
		if !slices.Contains(options, name) {
			return nil, fmt.Errorf("leave out all options but %s, and %w", strings.Join(options, ", "), misspelt)
		}
	}
	config := mysql.NewConfig()
	config.User, config.Timeout, config.Logger = u.User.Username(), connectTimeout, &mysql.NopLogger{}
	config.Passwd, _ = u.User.Password()
	config.Net, config.Addr = "tcp", net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306"))
	usual := "preferred"
	if socket := given.Get("socket"); socket != "" {
		config.Net, config.Addr, usual = "unix", socket, "disabled"
	}
	if given.Has("ssl-ca") {
		usual = "verify_ca"
	}
	config.TLS, config.AllowFallbackToPlaintext, err = secure(strings.ToLower(cmp.Or(given.Get("ssl-mode"), given.Get("tls"), usual)), u.Hostname(), given)
	return config, err
}

// secure returns how to encrypt, and whether a server that cannot will do.
func secure(mode, host string, given url.Values) (config *tls.Config, optional bool, err error) {
	config = &tls.Config{ServerName: host}
	if path := given.Get("ssl-ca"); path != "" {
		pem, _ := os.ReadFile(path) // its error would quote part of the URL
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, false, errors.New("ssl-ca names no readable file of PEM certificates")
		}
	}
	if given.Has("ssl-cert") || given.Has("ssl-key") {
		pair, err := tls.LoadX509KeyPair(given.Get("ssl-cert"), given.Get("ssl-key"))
		if err != nil {
			return nil, false, errors.New("ssl-cert and ssl-key name no readable PEM certificate and its key")
		}
		config.Certificates = []tls.Certificate{pair}
	}
	switch mode {
	case "disabled", "false":
		return nil, false, nil
	case "preferred", "required", "skip-verify":
		config.InsecureSkipVerify = true
	case "verify_ca": // the chain, but not the name: the certificate that MySQL makes for itself has none
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error {
			chain := x509.VerifyOptions{Roots: config.RootCAs, Intermediates: x509.NewCertPool()}
			for _, certificate := range state.PeerCertificates[1:] {
				chain.Intermediates.AddCert(certificate)
			}
			_, err := state.PeerCertificates[0].Verify(chain)
			return err
		}
	case "verify_identity", "true":
	default:
		return nil, false, errors.New("ssl-mode is one of DISABLED, PREFERRED, REQUIRED, VERIFY_CA and VERIFY_IDENTITY")
	}
	return config, mode == "preferred", nil
}
