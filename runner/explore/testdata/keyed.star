"""Sells baskets, and knows a resend by its key."""

errors = {"23505": DUPLICATE}

def setup(sale):
    db.exec("CREATE TABLE item (id int, qty int)")
    db.exec("CREATE TABLE sale (key bigint, buyer int, item int, UNIQUE (key, item))")
    db.exec("INSERT INTO item SELECT unnest($1::int[]), $2", sale.items, sale.stock)

def buy(order):
    if db.value("SELECT 1 FROM sale WHERE key = $1", order.key):
        return SOLD
    db.exec("BEGIN")
    for item in order.items:
        if not db.exec("UPDATE item SET qty = qty - 1 WHERE id = $1 AND qty > 0", item):
            db.exec("ROLLBACK")
            return SOLD if db.value("SELECT 1 FROM sale WHERE key = $1", order.key) else SOLD_OUT
        db.exec("INSERT INTO sale VALUES ($1, $2, $3)", order.key, order.buyer, item)
    db.exec("COMMIT")
    return SOLD

def orders():
    return db.query("SELECT buyer, item FROM sale")
