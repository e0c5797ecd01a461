/** Colours from payloads. Each is reduced to four numbers, so none can name a URL or a variable. */

/** @typedef {{ light: string, dark: string, alpha: number, isDeep: boolean, isVivid: boolean }} Color */

const probe = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d", { willReadFrequently: true })
);
/** @type {Map<string, Color | undefined>} */
const known = new Map();
const MAX_KNOWN = 10_000;

/**
 * @param {unknown} text
 * @returns {Color | undefined} Undefined unless it is a CSS colour.
 */
export function readColor(text) {
  if (typeof text !== "string" || text.length > 100) return undefined;
  if (!known.has(text)) {
    if (known.size >= MAX_KNOWN) known.clear();
    known.set(text, CSS.supports("color", text) ? measure(text) : undefined);
  }
  return known.get(text);
}

/** @param {string} text */
function measure(text) {
  probe.clearRect(0, 0, 1, 1);
  probe.fillStyle = "#1f2430";
  probe.fillStyle = text;
  probe.fillRect(0, 0, 1, 1);
  const channels = [...probe.getImageData(0, 0, 1, 1).data];
  const [red, green, blue, alpha] = channels;
  const digits = channels.slice(0, alpha === 255 ? 3 : 4).map((channel) => channel.toString(16).padStart(2, "0"));
  const light = `#${digits.join("")}`;
  return {
    light,
    // Hues stay and lightness turns over, so whatever stood out on white stands out on the dark board.
    dark: `oklch(from ${light} calc(0.95 - 0.68 * l * l) calc(c * 0.8) h / alpha)`,
    alpha: alpha / 255,
    isVivid: Math.max(red, green, blue) - Math.min(red, green, blue) > 32,
    // It needs pale text.
    isDeep: alpha > 160 && 0.299 * red + 0.587 * green + 0.114 * blue < 135,
  };
}

/** @param {string} text A colour that is known to be valid. */
export const color = (text) => /** @type {Color} */ (readColor(text));

const PEER_COLORS = ["#d6336c", "#1c7ed6", "#0c8f68", "#d9480f", "#9c36b5", "#0b7f94", "#5c8a0d", "#c92a2a"];

/** @param {string} id */
export function peerColor(id) {
  const hash = [...id].reduce((sum, character) => (sum * 31 + character.charCodeAt(0)) >>> 0, 7);
  return PEER_COLORS[hash % PEER_COLORS.length];
}
