// What the page remembers between visits. A browser may refuse storage, and then it remembers nothing.

/** `sessionStorage` is that of one tab. */
type Place = "localStorage" | "sessionStorage";

export function recall(name: string, place: Place = "localStorage"): Record<string, string> {
  try {
    return Object.fromEntries(new URLSearchParams(window[place].getItem(`chalin-playground-${name}`) ?? ""));
  } catch {
    return {};
  }
}

export function remember(name: string, values: Record<string, string>, place: Place = "localStorage"): void {
  try {
    window[place].setItem(`chalin-playground-${name}`, new URLSearchParams(values).toString());
  } catch {
    // The user is asked again on the next visit.
  }
}
