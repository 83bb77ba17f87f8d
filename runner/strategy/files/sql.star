"""Our checkout: lock the product, then add a line."""

# What the database's errors mean. Any other refusal counts as failed.
errors = {"23505": DUPLICATE, "40P01": RETRY}

def setup(sale):
    """Runs before each trial, in an empty schema of its own."""
    db.exec("CREATE TABLE products (id int PRIMARY KEY, on_hand int NOT NULL)")
    db.exec("CREATE TABLE lines (member int, product int, units int)")
    if sale.one_per_buyer:
        db.exec("CREATE UNIQUE INDEX ON lines (member, product)")
    for item in sale.items:
        db.exec("INSERT INTO products VALUES ($1, $2)", item, sale.stock)

def buy(order):
    """One purchase. Put your own statements here, or take out FOR UPDATE to see it break."""
    db.exec("BEGIN")
    left = db.value("SELECT on_hand FROM products WHERE id = $1 FOR UPDATE", order.item)
    if left < order.quantity:
        db.exec("ROLLBACK")
        return SOLD_OUT
    work()  # where your code spends its time, and where faults strike
    db.exec("UPDATE products SET on_hand = $1 WHERE id = $2", left - order.quantity, order.item)
    db.exec("INSERT INTO lines VALUES ($1, $2, $3)", order.buyer, order.item, order.quantity)
    db.exec("COMMIT")
    return SOLD

def orders():
    """Who got what. Every answer is held against this."""
    return db.query("SELECT member AS buyer, product AS item, units AS quantity FROM lines")

def stock():
    """What is left. Leave this out if you keep no count."""
    return db.query("SELECT id AS item, on_hand AS stock FROM products")

def remaining(item):
    """What a buyer who refreshes the page reads, under reads_per_buy."""
    return db.value("SELECT on_hand FROM products WHERE id = $1", item)
