"""Our checkout on MySQL: lock the product, then add a line."""

database = "mysql"

# What MySQL's errors mean. Any other refusal counts as failed.
errors = {"1062": DUPLICATE, "1213": RETRY}

def setup(sale):
    """Runs before each trial, in an empty database of its own."""
    db.exec("CREATE TABLE products (id int PRIMARY KEY, on_hand int NOT NULL)")
    db.exec("CREATE TABLE order_lines (id bigint AUTO_INCREMENT PRIMARY KEY, buyer int, product int, units int)")
    if sale.one_per_buyer:
        db.exec("CREATE UNIQUE INDEX once ON order_lines (buyer, product)")
    db.exec("INSERT INTO products VALUES ?", [(item, sale.stock) for item in sale.items])

def buy(order):
    """One purchase. Put your own statements here, or take out FOR UPDATE to see it break."""
    db.exec("BEGIN")
    left = db.value("SELECT on_hand FROM products WHERE id = ? FOR UPDATE", order.item)
    if left < order.quantity:
        db.exec("ROLLBACK")
        return SOLD_OUT
    work()  # where your code spends its time, and where faults strike
    db.exec("UPDATE products SET on_hand = ? WHERE id = ?", left - order.quantity, order.item)
    db.exec("INSERT INTO order_lines (buyer, product, units) VALUES (?, ?, ?)", order.buyer, order.item, order.quantity)
    db.exec("COMMIT")
    return SOLD

def orders():
    """Who got what. Every answer is held against this."""
    return db.query("SELECT buyer, product AS item, units AS quantity FROM order_lines")

def stock():
    """What is left. Leave this out if you keep no count."""
    return db.query("SELECT id AS item, on_hand AS stock FROM products")

def remaining(item):
    """What a buyer who refreshes the page reads, under reads_per_buy."""
    return db.value("SELECT on_hand FROM products WHERE id = ?", item)
