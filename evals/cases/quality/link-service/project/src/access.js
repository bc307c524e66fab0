const counts = new Map();
setInterval(() => counts.clear(), 60_000).unref();

export function withinLimit(request) {
  const client = request.headers["x-forwarded-for"] ?? request.socket.remoteAddress;
  counts.set(client, (counts.get(client) ?? 0) + 1);
  return counts.get(client) <= 10;
}

export function isAdmin(request) {
  return request.headers["x-admin-token"] === process.env.ADMIN_TOKEN;
}
