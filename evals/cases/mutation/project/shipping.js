const FREE_FROM = 5000;

export function shipping(cents) {
  return cents > FREE_FROM ? 0 : 490;
}
