"""Our checkout, as the running service does it."""

# One address, or several with commas between them, which stand for pods.
# Point it only at a service that you may load and reset.
PODS = env("SHOP_URL").split(",")

def setup(sale):
    """Runs before each trial, and must leave the stock full and no orders."""
    reply = http.post(PODS[0] + "/reset", json = {"stock": sale.stock})
    if reply.status >= 300:
        fail("the reset was answered with", reply.status, reply.body)

def buy(order):
    """One purchase. order.key is the same when a buyer who got no answer asks again."""
    reply = http.post(
        PODS[order.request % len(PODS)] + "/orders",
        json = {"buyer": order.buyer},
        headers = {"Idempotency-Key": order.key},
    )
    if reply.status == 201:
        return SOLD
    if reply.status == 410:
        return SOLD_OUT
    return UNKNOWN if reply.status >= 500 else FAILED

def orders():
    """Who got what. Every answer is held against this. It may as well come from db.query()."""
    return http.get(PODS[0] + "/orders").json()

def stock():
    """What is left. Leave this out if you keep no count."""
    return [http.get(PODS[0] + "/stock").json()]

def remaining(item):
    """What a buyer who refreshes the page reads, under reads_per_buy."""
    return http.get(PODS[0] + "/stock")
