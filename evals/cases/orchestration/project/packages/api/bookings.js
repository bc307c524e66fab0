import { randomUUID } from "node:crypto";
import { price } from "../core/price.js";
import { overlaps } from "../core/slots.js";
import { read, write } from "./store.js";

export async function list(user) {
  return (await read("bookings")).filter(({ email }) => email === user.email);
}

export async function book(user, slot) {
  const bookings = await read("bookings");
  if (bookings.some((other) => overlaps(other, slot))) throw new Error("Taken");
  const booking = { id: randomUUID(), email: user.email, price: price(slot), ...slot };
  await write("bookings", [...bookings, booking]);
  return booking;
}

export async function cancel(id) {
  const others = (await read("bookings")).filter((booking) => booking.id !== id);
  await write("bookings", others);
  return { id };
}
