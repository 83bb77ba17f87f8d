"""A lock in Redis, polled for as long as it takes."""

LOCK = redis.key("lock")

def setup(sale):
    db.exec("CREATE TABLE item (qty int); CREATE TABLE sale (buyer int)")
    db.exec("INSERT INTO item VALUES ($1)", sale.stock)

def buy(order):
    while not redis.call("SET", LOCK, order.request, "NX", "PX", 3000):
        sleep(10)
    left = db.value("SELECT qty FROM item")
    if left > 0:
        db.exec("WITH taken AS (UPDATE item SET qty = $1) INSERT INTO sale VALUES ($2)", left - 1, order.buyer)
    redis.call("DEL", LOCK)
    return SOLD if left > 0 else SOLD_OUT

def orders():
    return db.query("SELECT buyer FROM sale")
