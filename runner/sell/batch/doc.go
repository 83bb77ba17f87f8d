// Package batch sells limited stock from Postgres or MySQL, with one round trip
// and one commit for all the orders in flight. It imports only pgx, and is meant
// to be copied into your own service.
//
// Whoever arrives while one batch commits forms the next; nobody waits for a
// timer. Stock goes out in order of arrival, an order gets all its items or
// none, and nobody is told yes before the commit. Any number of Sellers may
// share the tables, and anyone may restock with a plain UPDATE during a sale.
//
// # Tables
//
// The schema's name is yours, and further columns with defaults do no harm.
//
//	CREATE SCHEMA shop;
//	CREATE TABLE shop.items (id int PRIMARY KEY, stock int NOT NULL CHECK (stock >= 0));
//	CREATE TABLE shop.orders (
//		key      bigint NOT NULL,
//		request  int NOT NULL,
//		buyer    int NOT NULL,
//		item     int NOT NULL,
//		quantity int NOT NULL,
//		PRIMARY KEY (key, item)
//	);
//
//	-- The primary key misses one misuse: a key that two Sellers are given at the
//	-- same moment, for orders with no item in common. This refuses the second.
//	CREATE TABLE shop.keys (key bigint PRIMARY KEY);
//	CREATE FUNCTION shop.claim_keys() RETURNS trigger LANGUAGE plpgsql AS
//		'BEGIN INSERT INTO shop.keys SELECT DISTINCT key FROM added ORDER BY key; RETURN NULL; END';
//	CREATE TRIGGER claim_keys AFTER INSERT ON shop.orders
//		REFERENCING NEW TABLE AS added EXECUTE FUNCTION shop.claim_keys();
//
// [Options.OnePerBuyer] also needs UNIQUE (buyer, item) on orders.
//
// # Shares
//
// Sellers on several instances take turns at an item's row, each for the length
// of a commit. With [Options.Sharded] each has a row of its own, so their commits
// overlap. This table then takes the place of items:
//
//	CREATE TABLE shop.shares (item int, share int, stock int NOT NULL CHECK (stock >= 0), PRIMARY KEY (item, share));
//
// Give each item a row for each [Options.Share], all in one transaction, and add or
// delete none while it is on sale. Its stock is their sum, however that is split.
// A Seller whose share has too little takes from the others and spreads the rest
// evenly, so the share of a dead instance is sold like any other. Nobody is told
// "sold out" unless the sum is too small. While [Options.Work] runs, its share is
// locked, and a batch that needs that stock waits for it.
//
// # MySQL
//
// Use [MySQLPool], and set [Options.Database]. The tables items and shares are
// as above. Here the primary key alone refuses a key that is used twice:
//
//	CREATE TABLE shop.orders (
//		`key`    bigint NOT NULL,
//		line     int NOT NULL, -- counts an order's rows from 0
//		request  int NOT NULL,
//		buyer    int NOT NULL,
//		item     int NOT NULL,
//		quantity int NOT NULL,
//		PRIMARY KEY (`key`, line)
//	);
//
// A batch takes one round trip, and two or more when somebody is refused.
// It sets the session's variables @sold and @rests.
//
// # Costs
//
// An order that breaks any other constraint gets [ErrConstraint], and the rest
// are sold. So does a key that is still in keys after its order was deleted.
// Finding that order halves the batch again and again: some 25 statements for
// 200 orders. So check rules of your own before [Seller.Buy].
//
// Each order that [Options.Work] refuses costs a rollback and a further
// transaction, and the orders since the last refusal do their work a second time.
//
// A batch locks all its items together. While another transaction holds one
// item's row, the orders for other items in that batch wait too, and get
// [ErrBusy] with it. Keep such transactions short, or give items that must not
// delay each other a Seller each.
package batch
