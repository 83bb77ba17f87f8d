"""An order leaves the state held once, and its unit comes back in the same transaction."""

def setup(sale):
    db.exec("CREATE TABLE item (id int PRIMARY KEY, qty int NOT NULL)")
    db.exec("CREATE TABLE sale (id bigint PRIMARY KEY, buyer int, state text)")
    db.exec("INSERT INTO item VALUES (0, $1)", sale.stock)

def buy(order):
    db.exec("BEGIN")
    if db.exec("UPDATE item SET qty = qty - 1 WHERE id = 0 AND qty > 0") == 0:
        db.exec("ROLLBACK")
        return SOLD_OUT
    work()
    db.exec("INSERT INTO sale VALUES ($1, $2, 'held')", order.key, order.buyer)
    db.exec("COMMIT")
    return SOLD

def pay(order):
    return db.exec("UPDATE sale SET state = 'paid' WHERE id = $1 AND state = 'held'", order.key) == 1

def release(order, state):
    db.exec("BEGIN")
    changed = db.exec("UPDATE sale SET state = $2 WHERE id = $1 AND state = 'held'", order.key, state) == 1
    if changed:
        db.exec("UPDATE item SET qty = qty + 1 WHERE id = 0")
    db.exec("COMMIT")
    return changed

def cancel(order):
    return release(order, "cancelled")

def expire(order):
    return release(order, "expired")

def remaining(item):
    return db.value("SELECT qty FROM item WHERE id = $1", item)

def orders():
    return db.query("SELECT buyer, state FROM sale")

def stock():
    return db.query("SELECT qty AS stock FROM item")
