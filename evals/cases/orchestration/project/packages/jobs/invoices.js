import { read } from "../api/store.js";

export async function invoice(charge, month) {
  for (const booking of await read("bookings")) {
    if (booking.start.startsWith(month)) await charge(booking.email, booking.price * 1.19);
  }
}
