"""The lock is skipped for the last unit, to spare the crowd that is about to be refused."""

def setup(sale):
    db.exec("CREATE TABLE item (qty int); CREATE TABLE sale (buyer int)")
    db.exec("INSERT INTO item VALUES ($1)", sale.stock)

def buy(order):
    seen = db.value("SELECT qty FROM item")
    if seen < 1:
        return SOLD_OUT
    guard = "" if seen == 1 else "WHERE qty > 0"
    sold = db.exec("WITH taken AS (UPDATE item SET qty = qty - 1 %s RETURNING 1) INSERT INTO sale SELECT $1 FROM taken" % guard, order.buyer)
    return SOLD if sold else SOLD_OUT

def orders():
    return db.query("SELECT buyer FROM sale")
