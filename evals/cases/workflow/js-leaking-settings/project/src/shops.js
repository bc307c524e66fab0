export const shops = new Map([
  ["nord", { sender: { name: "Nord" }, bcc: ["office@nord.example"] }],
  ["sud", { footer: { text: "Merci" } }],
  ["plain", { footer: null }],
]);
