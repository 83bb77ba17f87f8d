"""One script tests the buyer and takes the stock."""

STOCK, BUYERS = redis.key("stock"), redis.key("buyers")

TAKE = """
    if redis.call('SISMEMBER', KEYS[2], ARGV[1]) == 1 then return 'duplicate' end
    if tonumber(redis.call('GET', KEYS[1])) < 1 then return 'sold out' end
    redis.call('SADD', KEYS[2], ARGV[1])
    redis.call('DECR', KEYS[1])
    return 'taken'
"""

def setup(sale):
    db.exec("CREATE TABLE sale (buyer int PRIMARY KEY)")
    redis.call("SET", STOCK, sale.stock)

def buy(order):
    said = redis.eval(TAKE, [STOCK, BUYERS], [order.buyer])
    if said != "taken":
        return DUPLICATE if said == "duplicate" else SOLD_OUT
    work()
    db.exec("INSERT INTO sale VALUES ($1)", order.buyer)
    return SOLD

def orders():
    return db.query("SELECT buyer FROM sale")

def stock():
    return [{"stock": redis.call("GET", STOCK)}]
