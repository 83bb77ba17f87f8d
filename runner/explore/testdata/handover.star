"""A loser deletes the lock that it did not get, which lets a third buyer in beside the first."""

def setup(sale):
    db.exec("CREATE TABLE item (qty int); CREATE TABLE sale (buyer int); CREATE TABLE latch (id int PRIMARY KEY)")
    db.exec("INSERT INTO item VALUES ($1)", sale.stock)

def buy(order):
    answer = UNKNOWN
    if db.exec("INSERT INTO latch VALUES (1) ON CONFLICT DO NOTHING"):
        left = db.value("SELECT qty FROM item")
        answer = SOLD if left > 0 else SOLD_OUT
        if left > 0:
            db.exec("WITH taken AS (UPDATE item SET qty = $1) INSERT INTO sale VALUES ($2)", left - 1, order.buyer)
    db.exec("DELETE FROM latch")
    return answer

def orders():
    return db.query("SELECT buyer FROM sale")
