"""Our checkout: one script takes the stock in Redis and logs the order."""

# redis.key() names a key of the trial's own, which is removed after it.
STOCK, ORDERS, BUYERS = redis.key("stock"), redis.key("orders"), redis.key("buyers")

SELL = """
    local buyer, item, quantity = ARGV[1], ARGV[2], tonumber(ARGV[3])
    if redis.call('SISMEMBER', KEYS[3], buyer) == 1 then return 'duplicate' end
    if tonumber(redis.call('HGET', KEYS[1], item)) < quantity then return 'sold out' end
    redis.call('HINCRBY', KEYS[1], item, -quantity)
    redis.call('SADD', KEYS[3], buyer)
    redis.call('RPUSH', KEYS[2], cjson.encode({buyer = buyer, item = item, quantity = quantity}))
    return 'sold'
"""

ANSWERS = {"sold": SOLD, "sold out": SOLD_OUT, "duplicate": DUPLICATE}

def setup(sale):
    """Runs before each trial."""
    for item in sale.items:
        redis.call("HSET", STOCK, item, sale.stock)

def buy(order):
    """One purchase. Put your own script here, or read it with read("sell.lua")."""
    answer = ANSWERS[redis.eval(SELL, [STOCK, ORDERS, BUYERS], [order.buyer, order.item, order.quantity])]
    if answer == SOLD:
        work()  # where your code spends its time, and where faults strike
    return answer

def orders():
    """Who got what. Every answer is held against this."""
    return [json.decode(entry) for entry in redis.call("LRANGE", ORDERS, 0, -1)]

def stock():
    """What is left. Leave this out if you keep no count."""
    return [{"item": item, "stock": left} for item, left in redis.call("HGETALL", STOCK).items()]

def remaining(item):
    """What a buyer who refreshes the page reads, under reads_per_buy."""
    return redis.call("HGET", STOCK, item)
