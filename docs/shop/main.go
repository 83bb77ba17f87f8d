// Shop is a small service with a race in its checkout, for docs/checkout.md. -fixed switches the fix on.
package main

import (
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

type order struct {
	Buyer int `json:"buyer"`
	key   string
}

var (
	listen = flag.String("listen", "127.0.0.1:8000", "the address to serve on")
	fixed  = flag.Bool("fixed", false, "sell to one buyer at a time, and honour Idempotency-Key")

	checkout sync.Mutex // the fix: held from the read to the write
	data     sync.Mutex // as in a database, each read and each write is safe by itself
	stock    int
	orders   = []order{}
)

func statement(do func()) {
	data.Lock()
	defer data.Unlock()
	do()
}

func buy(o order) (status int) {
	if *fixed {
		checkout.Lock()
		defer checkout.Unlock()
		var sold bool
		statement(func() { sold = o.key != "" && slices.Contains(orders, o) })
		if sold {
			return http.StatusCreated
		}
	}
	var left int
	statement(func() { left = stock })
	if left < 1 {
		return http.StatusGone
	}
	time.Sleep(5 * time.Millisecond) // the payment, during which others read the same stock
	statement(func() { stock, orders = left-1, append(orders, o) })
	return http.StatusCreated
}

// read decodes a request's body, or refuses the request.
func read(w http.ResponseWriter, r *http.Request, into any) bool {
	err := json.NewDecoder(r.Body).Decode(into)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
	}
	return err == nil
}

func main() {
	flag.Parse()
	http.HandleFunc("POST /reset", func(w http.ResponseWriter, r *http.Request) {
		if sale := (struct{ Stock int }{}); read(w, r, &sale) {
			statement(func() { stock, orders = sale.Stock, []order{} })
		}
	})
	http.HandleFunc("POST /orders", func(w http.ResponseWriter, r *http.Request) {
		if o := (order{key: r.Header.Get("Idempotency-Key")}); read(w, r, &o) {
			w.WriteHeader(buy(o))
		}
	})
	// Encode fails only if the caller has gone.
	http.HandleFunc("GET /orders", func(w http.ResponseWriter, _ *http.Request) {
		statement(func() { _ = json.NewEncoder(w).Encode(orders) })
	})
	http.HandleFunc("GET /stock", func(w http.ResponseWriter, _ *http.Request) {
		statement(func() { _ = json.NewEncoder(w).Encode(map[string]int{"stock": stock}) })
	})
	listener, err := net.Listen("tcp", *listen)
	if err != nil {
		log.Fatal(err)
	}
	log.Printf("the shop is at http://%s", listener.Addr())
	log.Fatal(http.Serve(listener, nil))
}
