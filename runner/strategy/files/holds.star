"""Our checkout: a purchase is a hold, which is then paid, cancelled or expired."""

# What the errors of Postgres and MySQL mean. Any other refusal counts as failed.
errors = {"23505": DUPLICATE, "40P01": RETRY, "1062": DUPLICATE, "1213": RETRY}

def setup(sale):
    """Runs before each trial, in an empty schema of its own."""
    db.exec("CREATE TABLE products (id int PRIMARY KEY, on_hand int NOT NULL)")
    db.exec("CREATE TABLE order_lines (id bigint PRIMARY KEY, buyer int, product int, units int, state text)")
    if sale.one_per_buyer:
        db.exec("CREATE UNIQUE INDEX once ON order_lines (buyer)")
    for item in sale.items:
        db.exec("INSERT INTO products VALUES ($1, $2)", item, sale.stock)

def buy(order):
    """Takes the stock, and holds it under order.key."""
    db.exec("BEGIN")
    if db.exec("UPDATE products SET on_hand = on_hand - $2 WHERE id = $1 AND on_hand >= $2", order.item, order.quantity) == 0:
        db.exec("ROLLBACK")
        return SOLD_OUT
    work()  # where your code spends its time, and where faults strike
    db.exec("INSERT INTO order_lines VALUES ($1, $2, $3, $4, 'held')", order.key, order.buyer, order.item, order.quantity)
    db.exec("COMMIT")
    return SOLD

def pay(order):
    """Says whether it changed the order. Take out the test of the state to see it break."""
    return db.exec("UPDATE order_lines SET state = 'paid' WHERE id = $1 AND state = 'held'", order.key) == 1

def cancel(order):
    return release(order, "cancelled")

def expire(order):
    """What your sweeper does to one hold that has run out."""
    return release(order, "expired")

def release(order, state):
    """Locks the product first, as buy does, or the two could deadlock."""
    db.exec("BEGIN")
    db.exec("UPDATE products SET on_hand = on_hand + $2 WHERE id = $1", order.item, order.quantity)
    changed = db.exec("UPDATE order_lines SET state = $2 WHERE id = $1 AND state = 'held'", order.key, state) == 1
    db.exec("COMMIT" if changed else "ROLLBACK")
    return changed

def orders():
    """Who got what, and where it stands: held, paid, cancelled or expired."""
    return db.query("SELECT buyer, product AS item, units AS quantity, state FROM order_lines")

def stock():
    """What is left. Leave this out if you keep no count."""
    return db.query("SELECT id AS item, on_hand AS stock FROM products")

def remaining(item):
    """What a buyer who refreshes the page reads, under reads_per_buy."""
    return db.value("SELECT on_hand FROM products WHERE id = $1", item)
