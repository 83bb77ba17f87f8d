"""Redis takes the stock first, and the database refuses the repeat click afterwards."""

errors = {"23505": DUPLICATE, "1062": DUPLICATE}

STOCK = redis.key("stock")

def setup(sale):
    db.exec("CREATE TABLE sale (buyer int PRIMARY KEY)")
    redis.call("SET", STOCK, sale.stock)

def buy(order):
    if redis.call("DECR", STOCK) < 0:
        redis.call("INCR", STOCK)
        return SOLD_OUT
    work()
    db.exec("INSERT INTO sale VALUES ($1)", order.buyer)
    return SOLD

def orders():
    return db.query("SELECT buyer FROM sale")

def stock():
    return [{"stock": redis.call("GET", STOCK)}]
