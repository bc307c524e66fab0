const PERCENT = 20;

export function withTax(cents) {
  return cents + Math.floor((cents * PERCENT) / 100);
}
