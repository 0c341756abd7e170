CREATE TABLE customers (
  id bigint PRIMARY KEY,
  email varchar(80) NOT NULL UNIQUE,
  password_hash varchar(80) NOT NULL,
  api_token varchar(80) UNIQUE,
  referrer_id bigint,
  FOREIGN KEY (referrer_id) REFERENCES customers (id)
);
CREATE TABLE profiles (customer_id bigint PRIMARY KEY, bio text, FOREIGN KEY (customer_id) REFERENCES customers (id));
CREATE TABLE addresses (id bigint PRIMARY KEY, city varchar(40) NOT NULL);
CREATE TABLE categories (id bigint PRIMARY KEY, parent_id bigint, FOREIGN KEY (parent_id) REFERENCES categories (id));
CREATE INDEX categories_parent ON categories (parent_id, id);
CREATE TABLE products (sku varchar(20) PRIMARY KEY, price decimal(9, 2) NOT NULL, stock smallint NOT NULL);
CREATE INDEX products_price ON products (price DESC, stock);
CREATE TABLE product_categories (
  product_sku varchar(20) NOT NULL,
  category_id bigint NOT NULL,
  PRIMARY KEY (product_sku, category_id),
  FOREIGN KEY (product_sku) REFERENCES products (sku),
  FOREIGN KEY (category_id) REFERENCES categories (id)
);
CREATE TABLE orders (
  id bigint PRIMARY KEY,
  customer_id bigint NOT NULL,
  billing_address_id bigint,
  shipping_address_id bigint,
  status varchar(10) NOT NULL,
  placed_on date NOT NULL,
  shipped_on date,
  FOREIGN KEY (customer_id) REFERENCES customers (id),
  FOREIGN KEY (billing_address_id) REFERENCES addresses (id),
  FOREIGN KEY (shipping_address_id) REFERENCES addresses (id)
);
CREATE INDEX orders_placed ON orders (placed_on, id);
CREATE INDEX orders_status ON orders (status, shipped_on, id);
CREATE INDEX orders_customer ON orders (customer_id, placed_on, id);
CREATE TABLE order_lines (
  order_id bigint NOT NULL,
  product_sku varchar(20) NOT NULL,
  quantity smallint NOT NULL,
  PRIMARY KEY (order_id, product_sku),
  FOREIGN KEY (order_id) REFERENCES orders (id),
  FOREIGN KEY (product_sku) REFERENCES products (sku)
);
CREATE TABLE follows (
  id bigint PRIMARY KEY,
  follower_id bigint NOT NULL,
  followee_id bigint NOT NULL,
  UNIQUE (follower_id, followee_id),
  FOREIGN KEY (follower_id) REFERENCES customers (id),
  FOREIGN KEY (followee_id) REFERENCES customers (id)
);
CREATE INDEX follows_followee ON follows (followee_id, follower_id);
CREATE TABLE audit_log (line text);
CREATE VIEW open_orders AS SELECT id, placed_on FROM orders WHERE shipped_on IS NULL;
CREATE VIEW sales AS SELECT status, count(*) AS orders FROM orders GROUP BY status;
