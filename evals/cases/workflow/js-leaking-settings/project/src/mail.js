import { settingsFor } from "./settings.js";

export function welcomeMail(shop, to, { copyTo } = {}) {
  const { sender, bcc, footer } = settingsFor(shop);
  if (copyTo) bcc.push(copyTo);
  return { from: `${sender.name} <${sender.address}>`, to, bcc, body: `Welcome!${footer ? `\n${footer.text}` : ""}` };
}
