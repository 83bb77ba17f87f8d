//go:build example

package batch

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/jackc/pgx/v5/pgxpool"
)

// This makes the schema batch_example, and drops it again. Run it with
//
//	DATABASE_URL=postgres://localhost/scratch go test -tags example
func Example() {
	ctx := context.Background()
	config, err := pgxpool.ParseConfig(os.Getenv("DATABASE_URL"))
	if err != nil {
		log.Fatal(err)
	}
	config.ConnConfig.RuntimeParams["lock_timeout"] = "1s"
	config.ConnConfig.RuntimeParams["enable_seqscan"] = "off"
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		log.Fatal(err)
	}
	defer pool.Close()
	if _, err := pool.Exec(ctx, `
		CREATE SCHEMA batch_example
			CREATE TABLE items (id int PRIMARY KEY, stock int NOT NULL CHECK (stock >= 0))
			CREATE TABLE orders (key bigint, request int, buyer int, item int, quantity int, PRIMARY KEY (key, item));
		INSERT INTO batch_example.items (id, stock) VALUES (7, 2)`); err != nil {
		log.Print(err)
		return
	}
	defer pool.Exec(ctx, `DROP SCHEMA batch_example CASCADE`)

	seller := New(Pool(pool), Options{Schema: "batch_example"})
	defer seller.Close()

	// In a service, every handler calls Buy on the one Seller.
	buy := func(key int64, buyer int32) {
		receipt, err := seller.Buy(ctx, Order{Key: key, Buyer: buyer, Lines: []Line{{Item: 7, Quantity: 2}}})
		switch {
		case errors.Is(err, ErrUnknown):
			fmt.Println("send it again with the same key")
		case err != nil:
			fmt.Println("not sold:", err)
		case receipt.Repeated:
			fmt.Println("already yours")
		default:
			fmt.Println("sold")
		}
	}
	buy(1001, 1)
	buy(1002, 2)
	buy(1001, 1)
	// Output:
	// sold
	// not sold: sold out
	// already yours
}
