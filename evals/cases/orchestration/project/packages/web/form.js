import { price } from "../core/price.js";

export function summary(slot) {
  return `<p>${slot.room}: ${price(slot)} EUR</p><button>Submit</button>`;
}

export async function submit(slot, token) {
  const response = await fetch("/bookings", {
    method: "POST",
    headers: { authorization: token },
    body: JSON.stringify(slot),
  });
  return response.json();
}
