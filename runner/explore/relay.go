package explore

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"locklab/runner/probe"
	"locklab/runner/spec"
	"locklab/runner/target"
	"locklab/runner/target/space"
)

// CheckRelay returns the address at which a relay is to listen. That must be on loopback, as a relay offers no TLS.
func CheckRelay(typed string) (string, error) {
	address := strings.TrimSpace(typed)
	if u, err := url.Parse(address); err == nil && u.Host != "" {
		address = u.Host
	} else if !strings.Contains(address, ":") {
		address = ":" + address
	}
	host, port, err := net.SplitHostPort(address)
	if host == "" || strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	at, unknown := netip.ParseAddrPort(net.JoinHostPort(host, port))
	if err != nil || unknown != nil || at.Port() == 0 || !at.Addr().IsLoopback() {
		return "", errors.New("give a port on loopback, such as 127.0.0.1:6543")
	}
	listener, err := net.Listen("tcp", at.String())
	if err != nil {
		return "", err
	}
	return at.String(), listener.Close()
}

// relayHost lets a file's first setup fail while its service is on its way up.
type relayHost struct {
	probe.Host
	failures atomic.Pointer[chan error] // nil once it is up
}

func (h *relayHost) Fail(err error) {
	if failures := h.failures.Load(); failures != nil {
		*failures <- err
		runtime.Goexit()
	}
	h.Host.Fail(err)
}

func (x *explorer) startRelay() error {
	listener, err := net.Listen("tcp", x.job.Relay)
	if err != nil {
		return fmt.Errorf("start the relay: %w", err)
	}
	relay, err := space.Relay(x.job.Servers, x.job.Settings.Database)
	if err != nil {
		return err
	}
	x.relay, x.job.Config.Host = probe.NewRelay(), &relayHost{Host: x.job.Config.Host}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, x.relay.Hold)
		}
	}()
	return nil
}

// settling is how long a service that answers may take to replace the connections that died with an earlier relay.
const settling = 3 * time.Second

// awaitService sets a sale up as soon as the service lets it. A service that needs its database to start can be started only now.
func (l *lane) awaitService(ctx context.Context) error {
	host, tried := l.job.Config.Host.(*relayHost), make(chan error, 1)
	host.failures.Store(&tried)
	defer host.failures.Store(nil)
	for began, lastDown := time.Now(), time.Now(); ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		go func() { tried <- l.setUp(ctx, l.job.Settings.Quantity) }()
		err := <-tried
		l.stock = 0
		switch down := err != nil && strings.Contains(err.Error(), target.ErrUnreachable.Error()); {
		case down && time.Since(began) > l.job.Patience:
			return fmt.Errorf("%w, though locklab waited %s for it to start", err, spec.FormatDuration(l.job.Patience))
		case down:
			lastDown = time.Now()
		case err == nil || time.Since(lastDown) > settling:
			return err
		}
	}
	return ctx.Err()
}

// beyondRelay says why a hazard cannot be brought about in a service, if it cannot.
func (x *explorer) beyondRelay(h spec.Hazard) string {
	switch {
	case h != spec.Instances:
		return "locklab sees only the service's SQL, and cannot reach its leases or its Redis"
	case !x.seen.pods.Load():
		return "the requests all went to one address; send them to several pods to try this"
	default:
		return ""
	}
}
