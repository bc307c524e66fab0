const isObject = (value) => typeof value === "object" && value !== null && !Array.isArray(value);

export function merge(base, overrides) {
  const result = { ...base };
  for (const [key, value] of Object.entries(overrides)) {
    result[key] = isObject(value) && isObject(base[key]) ? Object.assign(base[key], value) : value;
  }
  return result;
}
