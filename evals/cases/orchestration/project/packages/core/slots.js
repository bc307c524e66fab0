export function hours({ start, end }) {
  return (new Date(end) - new Date(start)) / 3_600_000;
}

export function overlaps(a, b) {
  return a.room === b.room && a.start < b.end && b.start < a.end;
}
