// Package http holds what is particular to a running service as a server under test.
package http

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"time"

	"github.com/valyala/fasthttp"

	"locklab/runner/spec"
	"locklab/runner/target"
)

// Name is what a conversation calls the server.
const Name = "HTTP"

// maxBody bounds a reply. It has room for the orders of a large sale.
const maxBody = 256 << 20

// Call is one request to a service.
type Call struct {
	Method, URL, Body string
	Headers           [][2]string
}

// Reply is its answer. A redirection is not followed.
type Reply struct {
	Status int
	Body   string
}

// Client keeps an instance's connections to services, one for each call in flight.
type Client struct{ client fasthttp.Client }

// NewClient opens nothing yet. Each connection will go through wrap.
func NewClient(wrap func(net.Conn) net.Conn) *Client {
	dial := func(address string, timeout time.Duration) (net.Conn, error) {
		conn, err := net.DialTimeout("tcp", address, timeout)
		if err != nil {
			return nil, unreachable{err}
		}
		return wrap(conn), nil
	}
	return &Client{fasthttp.Client{
		Name: "locklab", MaxConnsPerHost: 1 << 20, MaxResponseBodySize: maxBody, ReadBufferSize: 16 << 10,
		DisablePathNormalizing: true, DialTimeout: dial,
		// A purchase is never sent again unseen, whatever its method.
		MaxIdemponentCallAttempts: 1,
		// Under the shortest keep-alive that servers have by default: a call on a connection that was just closed would be unknown.
		MaxIdleConnDuration: 500 * time.Millisecond,
	}}
}

// unreachable is why a call was certainly not sent.
type unreachable struct{ error }

var address = regexp.MustCompile(`^https?://[^\s/?#]+\S*$`)

// Send makes a call. The error wraps target.ErrUnreachable if nothing was sent, and target.ErrNoReply if something may have been.
func (c *Client) Send(call Call, timeout time.Duration) (Reply, error) {
	if len(call.URL) < len("http://a") || call.URL[:len("http")] != "http" {
		return Reply{}, misspelt(call.URL)
	}
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.Header.SetMethod(call.Method)
	request.SetRequestURI(call.URL)
	for _, header := range call.Headers {
		request.Header.Set(header[0], header[1])
	}
	request.UseHostHeader = len(request.Header.Host()) > 0
	request.SetBodyString(call.Body)

	err := c.client.DoTimeout(request, response, timeout)
	if err == nil {
		return Reply{response.StatusCode(), string(response.Body())}, nil
	}
	if !address.MatchString(call.URL) {
		return Reply{}, misspelt(call.URL)
	}
	return Reply{}, fmt.Errorf("%s %s: %w", call.Method, call.URL, explain(err, timeout))
}

func misspelt(url string) error {
	return fmt.Errorf("%q is not an address that starts with http:// or https:// and has no spaces", url)
}

// explain words an error without the address in it, which may be part of a secret.
func explain(err error, timeout time.Duration) error {
	cause := err
	if refusal, is := errors.AsType[unreachable](err); is {
		cause = refusal.error
	}
	if failure, is := errors.AsType[*net.OpError](cause); is {
		cause = failure.Err
	}
	if lookup, is := errors.AsType[*net.DNSError](cause); is {
		cause = errors.New(lookup.Err)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, plain := errors.AsType[tls.RecordHeaderError](err)
	switch {
	case untrusted:
		return fmt.Errorf("%w: its certificate is not trusted for that name; SSL_CERT_FILE can name your own authority", target.ErrUnreachable)
	case plain:
		return fmt.Errorf("%w: it does not speak HTTPS", target.ErrUnreachable)
	case errors.As(err, &unreachable{}):
		return fmt.Errorf("%w: %w", target.ErrUnreachable, cause)
	case errors.Is(err, fasthttp.ErrTimeout):
		return fmt.Errorf("%w within %s", target.ErrNoReply, spec.FormatDuration(timeout))
	case errors.Is(err, fasthttp.ErrConnectionClosed):
		return fmt.Errorf("%w: the service closed the connection", target.ErrNoReply)
	}
	return fmt.Errorf("%w: %w", target.ErrNoReply, cause)
}
