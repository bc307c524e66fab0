export const defaults = {
  sender: { name: "Shop", address: "mail@shop.example" },
  bcc: ["archive@shop.example"],
  footer: { text: "Thank you", links: [{ label: "Help", path: "/help" }] },
};
