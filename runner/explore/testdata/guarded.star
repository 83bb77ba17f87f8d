"""One guarded statement, on tables with a foreign key and a sequence."""

def setup(sale):
    db.exec("CREATE TABLE item (id int PRIMARY KEY, qty int, twice int GENERATED ALWAYS AS (2 * qty) STORED)")
    db.exec("CREATE TABLE sale (id int GENERATED ALWAYS AS IDENTITY, item int REFERENCES item, buyer int)")
    db.exec("INSERT INTO item VALUES (0, $1)", sale.stock)

def buy(order):
    sold = db.exec("WITH taken AS (UPDATE item SET qty = qty - 1 WHERE qty > 0 RETURNING id) INSERT INTO sale (item, buyer) SELECT id, $1 FROM taken", order.buyer)
    work()
    return SOLD if sold else SOLD_OUT

def orders():
    return db.query("SELECT buyer FROM sale")

def stock():
    return db.query("SELECT qty AS stock FROM item")

def check():
    return ["order %d has a number from an earlier sale" % row.id for row in db.query("SELECT id FROM sale WHERE id > 2")]
