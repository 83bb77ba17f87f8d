package batch_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/jackc/pgx/v5/pgxpool"

	"locklab/runner/sell/batch"
)

func Example() {
	ctx := context.Background()
	config, err := pgxpool.ParseConfig(exampleDatabase()) // it has the tables of the package comment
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
	if _, err := pool.Exec(ctx, `INSERT INTO shop.items (id, stock) VALUES (7, 2)`); err != nil {
		log.Print(err)
		return
	}

	seller := batch.New(batch.Pool(pool), batch.Options{Schema: "shop"})
	defer seller.Close()

	// In a service, every handler calls Buy on the one Seller.
	buy := func(key int64, buyer int32) {
		receipt, err := seller.Buy(ctx, batch.Order{Key: key, Buyer: buyer, Lines: []batch.Line{{Item: 7, Quantity: 2}}})
		switch {
		case errors.Is(err, batch.ErrUnknown):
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
