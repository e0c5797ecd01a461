/** JSON values and random ids. */

import { InvalidError } from "./errors.js";

// Well past the server's own limit, which it reports by name, and well short of what its parser can read.
const MAX_DEPTH = 100;
const ID_ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
const encoder = new TextEncoder();

export function newId() {
  return Array.from(crypto.getRandomValues(new Uint8Array(12)), (byte) => ID_ALPHABET[byte % 64]).join("");
}

/** @param {string} text */
export function byteLength(text) {
  return /[\u0080-\uffff]/.test(text) ? encoder.encode(text).length : text.length;
}

/**
 * JSON text. Throws for what JSON.stringify would quietly turn into something else, such as NaN or a Map.
 * @param {unknown} value
 */
export function toJson(value) {
  checkJson(value, []);
  return JSON.stringify(value);
}

/** @type {(value: any, steps: (string | number)[]) => void} */
function checkJson(value, steps) {
  if (value == null || typeof value === "string" || typeof value === "boolean" || Number.isFinite(value)) return;
  const kind = Object.prototype.toString.call(value).slice(8, -1);
  if (kind === "Number") refuse("numbers must be finite", steps);
  if (kind !== "Array" && kind !== "Object") refuse(`${kind} is not a JSON value`, steps);
  if (steps.length >= MAX_DEPTH) refuse(`nested deeper than ${MAX_DEPTH} levels`, steps.slice(0, 5));
  for (const step of kind === "Array" ? value.keys() : Object.keys(value)) {
    steps.push(step);
    checkJson(value[step], steps);
    steps.pop();
  }
}

/** @type {(reason: string, steps: (string | number)[]) => never} */
function refuse(reason, steps) {
  const path = steps.map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`)).join("");
  throw new InvalidError(reason, { path: path.slice(1) });
}

/**
 * Equality of JSON values, whatever the order of their keys.
 * @type {(a: any, b: any) => boolean}
 */
export function isSame(a, b) {
  if (a === b) return true;
  if (!a || !b || typeof a !== "object" || typeof b !== "object" || Array.isArray(a) !== Array.isArray(b)) return false;
  const keys = Object.keys(a);
  return keys.length === Object.keys(b).length && keys.every((key) => Object.hasOwn(b, key) && isSame(a[key], b[key]));
}
