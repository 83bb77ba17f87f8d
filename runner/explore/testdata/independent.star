"""Requests that touch nothing in common, and turn every buyer away."""

def setup(sale):
    db.exec("CREATE TABLE sale (buyer int)")

def buy(order):
    for step in "abcd".elems():
        if step != "d" or order.request == 0:
            db.value("SELECT '%s'" % step)
    return SOLD if order.request == 0 and db.exec("INSERT INTO sale VALUES (0)") else UNKNOWN

def orders():
    return db.query("SELECT buyer FROM sale")
