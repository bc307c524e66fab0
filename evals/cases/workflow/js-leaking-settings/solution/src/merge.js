const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export function merge(base, overrides) {
  const result = structuredClone(base);
  for (const [key, value] of Object.entries(overrides)) {
    result[key] = isObject(value) && isObject(base[key]) ? merge(base[key], value) : structuredClone(value);
  }
  return result;
}
