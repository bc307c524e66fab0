SELECT day, SUM(cents) / 100.0 FROM orders WHERE status <> 'cancelled' GROUP BY day ORDER BY day;
