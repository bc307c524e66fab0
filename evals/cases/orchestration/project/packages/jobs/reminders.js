import { read } from "../api/store.js";

const MAX_PARALLEL = 4;

export async function remind(send, now) {
  const tomorrow = new Date(now + 86_400_000).toISOString().slice(0, 10);
  const due = (await read("bookings")).filter(({ start }) => start.startsWith(tomorrow));
  while (due.length > 0) {
    await Promise.all(due.splice(0, MAX_PARALLEL).map(({ email, room }) => send(email, `Tomorrow: ${room}`)));
  }
}
