import { hours } from "./slots.js";

const HOURLY_RATE = 12.5;

// TODO: refactor the whole pricing architecture
export function price(booking) {
  const h = hours(booking);
  return h * HOURLY_RATE * (h >= 8 ? 0.8 : 1);
}
