"""A lease in a table."""

def setup(sale):
    db.exec("CREATE TABLE lease AS SELECT '-infinity'::timestamptz AS ends, %d AS qty" % sale.stock)
    db.exec("CREATE TABLE sale (buyer int)")

def buy(order):
    if not db.exec("UPDATE lease SET ends = now() + interval '1 hour' WHERE ends < now()"):
        return RETRY
    sold = db.exec("""
        WITH freed AS (UPDATE lease SET ends = '-infinity' RETURNING qty)
        INSERT INTO sale SELECT $1 FROM freed WHERE qty > (SELECT count(*) FROM sale)""", order.buyer)
    return SOLD if sold else SOLD_OUT

def orders():
    return db.query("SELECT buyer FROM sale")
