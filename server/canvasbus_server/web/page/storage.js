/**
 * One text value in the browser's storage. Where that is blocked, as in some frames, it lasts until a reload.
 * @param {"localStorage" | "sessionStorage"} area
 * @param {string} name
 */
export function stored(area, name) {
  const key = `canvasbus.v1.${name}`;
  /** @type {<T>(use: (storage: Storage) => T) => T | undefined} */
  const attempt = (use) => {
    try {
      return use(window[area]);
    } catch {
      return undefined;
    }
  };
  let value = attempt((storage) => storage.getItem(key)) ?? undefined;
  return {
    get: () => value,
    /** @param {string | undefined} text */
    set(text) {
      value = text;
      attempt((storage) => (text === undefined ? storage.removeItem(key) : storage.setItem(key, text)));
    },
  };
}
