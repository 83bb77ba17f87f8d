"""Only the confirmation that changes the order's state subtracts the unit."""

def setup(sale):
    db.exec("CREATE TABLE item (id int PRIMARY KEY, qty int NOT NULL)")
    db.exec("CREATE TABLE sale (id bigint PRIMARY KEY, buyer int, state text)")
    db.exec("INSERT INTO item VALUES (0, $1)", sale.stock)

# qty falls only when an order is paid. What is on sale is qty less the holds.
FREE = "SELECT qty - (SELECT count(*) FROM sale WHERE state = 'held') AS stock FROM item WHERE id = 0"

def buy(order):
    db.exec("BEGIN")
    db.exec("SELECT 1 FROM item WHERE id = 0 FOR UPDATE")
    if db.value(FREE) < 1:
        db.exec("ROLLBACK")
        return SOLD_OUT
    db.exec("INSERT INTO sale VALUES ($1, $2, 'held')", order.key, order.buyer)
    db.exec("COMMIT")
    return SOLD

def pay(order):
    db.exec("BEGIN")
    if db.exec("UPDATE sale SET state = 'paid' WHERE id = $1 AND state = 'held'", order.key) == 0:
        db.exec("ROLLBACK")
        return False
    work()
    db.exec("UPDATE item SET qty = qty - 1 WHERE id = 0")
    db.exec("COMMIT")
    return True

def expire(order):
    return db.exec("UPDATE sale SET state = 'expired' WHERE id = $1 AND state = 'held'", order.key) == 1

def orders():
    return db.query("SELECT buyer, state FROM sale")

def stock():
    return db.query(FREE)
