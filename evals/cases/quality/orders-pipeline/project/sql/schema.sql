CREATE TABLE IF NOT EXISTS orders (
  id TEXT PRIMARY KEY,
  day TEXT NOT NULL,
  cents INTEGER NOT NULL,
  status TEXT NOT NULL CHECK (status IN ('paid', 'cancelled', 'refunded'))
);
