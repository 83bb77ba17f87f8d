"""The sale is right, but an editor saves a total that it read before."""

def setup(sale):
    db.exec("CREATE TABLE item (id int PRIMARY KEY, qty int NOT NULL)")
    db.exec("CREATE TABLE sale (item int, buyer int)")

    # A third of the stock is still in the depot, for the editor to add.
    db.exec("CREATE TABLE depot (qty int NOT NULL)")
    later = (sale.stock + 1) // 3
    db.exec("INSERT INTO depot VALUES ($1)", later)
    db.exec("INSERT INTO item VALUES (0, $1)", sale.stock - later)

def buy(order):
    db.exec("BEGIN")
    if db.exec("UPDATE item SET qty = qty - 1 WHERE id = 0 AND qty > 0") == 0:
        db.exec("ROLLBACK")
        return SOLD_OUT
    work()
    db.exec("INSERT INTO sale VALUES (0, $1)", order.buyer)
    db.exec("COMMIT")
    return SOLD

def background():
    more = db.value("SELECT qty FROM depot")
    if more == 0:
        return sleep(10)
    shown = db.value("SELECT qty FROM item WHERE id = 0")

    # The editor takes a few sales' time over the form.
    for _ in range(25):
        sleep(20)
        if db.value("SELECT count(*) FROM sale") >= min(4, shown):
            break

    db.exec("BEGIN")
    db.exec("UPDATE item SET qty = $1 WHERE id = 0", shown + more)
    db.exec("UPDATE depot SET qty = 0")
    db.exec("COMMIT")

def orders():
    return db.query("SELECT buyer FROM sale")

def stock():
    return db.query("SELECT qty AS stock FROM item UNION ALL SELECT qty FROM depot")
