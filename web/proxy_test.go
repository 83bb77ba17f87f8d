package web

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/security"
	"github.com/chromedp/chromedp"

	"locklab/runner/testbed"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeCertificate saves net/http's self-signed certificate for tests, and its key.
func writeCertificate(t *testing.T, dir string) {
	server := httptest.NewTLSServer(http.NotFoundHandler())
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	check(t, err)
	for name, block := range map[string]*pem.Block{
		"locklab.pem": {Type: "CERTIFICATE", Bytes: server.Certificate().Raw}, "locklab.key": {Type: "PRIVATE KEY", Bytes: key},
	} {
		check(t, os.WriteFile(filepath.Join(dir, name), pem.EncodeToMemory(block), 0o600))
	}
}

// behindNginx puts nginx, configured as the manual says, in front of the site and returns its address.
func behindNginx(t *testing.T, site *site) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	defer listener.Close()
	socket, err := listener.File()
	check(t, err)
	defer socket.Close()

	dir := t.TempDir()
	writeCertificate(t, dir)
	manual, err := os.ReadFile("../docs/team.md")
	check(t, err)
	server := strings.NewReplacer("listen 443", "listen "+listener.Addr().String(), "/etc/ssl", dir, "http://127.0.0.1:8080", site.URL).
		Replace(regexp.MustCompile("(?s)```nginx\n(.*?)```").FindStringSubmatch(string(manual))[1])
	if !strings.Contains(server, listener.Addr().String()) || !strings.Contains(server, site.URL) {
		t.Fatalf("the manual's addresses have changed:\n%s", server)
	}
	for _, kind := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
		server += fmt.Sprintf("%s_temp_path %s;\n", kind, kind)
	}
	// Started by root, the workers would otherwise run as a user who cannot enter dir. Others ignore "user".
	config := "daemon off; user root; pid nginx.pid; error_log stderr; events {} http { access_log off; " + server + "}"
	check(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), []byte(config), 0o600))

	// nginx takes over the sockets that NGINX lists, so nobody else can get the port first.
	nginx := exec.Command(testbed.Program(t, "nginx", "/usr/sbin/nginx"), "-p", dir, "-c", "nginx.conf")
	nginx.Env, nginx.ExtraFiles = append(os.Environ(), "NGINX=3;"), []*os.File{socket}
	testbed.Start(t, nginx)
	return "https://" + listener.Addr().String()
}

func testBehindNginxWithTLS(t *testing.T, b *browser) {
	site, lab := newSteppedSite(t)
	address := behindNginx(t, site)
	_, err := chromedp.Call(b.ctx, security.SetIgnoreCertificateErrors, security.SetIgnoreCertificateErrorsParams{Ignore: true})
	check(t, err)

	b.open(address + "/?strategies=none&strategies=atomic")
	b.fill("#field-token", teamToken+"\r")
	b.waitFor("#start")
	jar, err := chromedp.Call(b.ctx, network.GetCookies, network.GetCookiesParams{})
	if err != nil || len(jar.Cookies) != 1 || !jar.Cookies[0].Secure {
		t.Fatalf("the cookies are %+v, %v", jar, err)
	}

	// The run stands still between steps, so an event that nginx held back would never arrive.
	b.follow("#start")
	b.waitFor(".stock")
	b.evaluate[bool]("window.sameLoad = true")
	lab.step()
	b.until(`window.sameLoad && document.querySelector("#live-results .tone-bad")`)
	lab.step()
	b.until(chartsDrawn)

	// An export may be larger than nginx's default limit of 1 MiB.
	id := b.evaluate[string](`location.pathname.split("/")[2]`)
	if status := b.evaluate[int](`fetch("/runs/` + id + `/export/json").then((r) => r.text())
		.then((file) => fetch("/api/runs/import", {method: "POST", body: file + " ".repeat(2 << 20)})).then((r) => r.status)`); status != http.StatusOK {
		t.Errorf("importing gave %d", status)
	}

	b.follow(".account button")
	b.until(`location.origin === "` + address + `" && document.querySelector("#field-token")`)
}
