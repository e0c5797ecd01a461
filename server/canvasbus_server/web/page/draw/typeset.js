/** Breaks a label into lines that fit its node. SVG text does not wrap by itself. */

import { markdownParagraphs, plainParagraphs } from "./markdown.js";

/** @import { Look } from "../model/look.js" */
/** @import { Paragraph, Run } from "./markdown.js" */
/** @typedef {{ runs: Run[], size: number, indent: number, width: number, top: number, marker?: string }} Line */
/** @typedef {{ lines: Line[], width: number, height: number, scale: number }} Setting */

export const FONTS = {
  sans: 'Inter, -apple-system, "Segoe UI", Roboto, Helvetica, Arial, sans-serif',
  hand: '"Chalkboard SE", "Comic Neue", "Comic Sans MS", Helvetica, Arial, sans-serif',
  mono: 'ui-monospace, Menlo, Consolas, "Liberation Mono", monospace',
};
export const LINE_HEIGHT = 1.25;
const SCALES = [1, 0.94, 0.88, 0.82, 0.75, 0.68, 0.6];
const MAX_CHARACTERS = 10_000;
const MAX_MEASURED = 50_000;
const UNSPACED = "\\p{sc=Han}\\p{sc=Hiragana}\\p{sc=Katakana}\\u3000-\\u303f\\uff00-\\uffef";
const WORDS = new RegExp(` +|[${UNSPACED}]|[^ ${UNSPACED}]+`, "gu");

const ruler = /** @type {CanvasRenderingContext2D} */ (document.createElement("canvas").getContext("2d"));
const graphemes = new Intl.Segmenter();
/** @type {Map<string, number>} */
const measured = new Map();

/** @type {(text: string, run: Run, look: Look) => number} */
function widthInEms(text, run, look) {
  const family = run.code ? "mono" : look.fontFamily;
  const style = `${run.italic ? "italic " : ""}${run.bold ? "bold " : ""}`;
  const key = `${style}${family} ${text}`;
  let width = measured.get(key);
  if (width === undefined) {
    if (measured.size >= MAX_MEASURED) measured.clear();
    ruler.font = `${style}100px ${FONTS[family]}`;
    measured.set(key, (width = ruler.measureText(text).width / 100));
  }
  return width;
}

/**
 * The text shrinks a little if that lets it fit, and is cut short if it still does not.
 * @type {(look: Look, width: number, height?: number) => Setting}
 */
export function typeset(look, width, height = Infinity) {
  const label = look.label
    .slice(0, MAX_CHARACTERS)
    .replace(/\r\n?/g, "\n")
    .replaceAll("\t", "    ")
    .replace(/[^\P{Cc}\n]|[\p{Cs}\ufffe\uffff]/gu, "");
  const paragraphs = look.isMarkdown ? markdownParagraphs(label) : plainParagraphs(label);
  for (let at = 0; ; at++) {
    const { hasNearMiss, ...setting } = wrap(paragraphs, look, SCALES[at], width);
    const fits = setting.height <= height + look.fontSize * 0.3;
    if (at === SCALES.length - 1) return fits || look.form === "text" ? setting : cutShort(setting, height);
    if (fits && !hasNearMiss) return setting;
  }
}

/**
 * `hasNearMiss` says that a word was split which slightly smaller type would keep whole.
 * @type {(paragraphs: Paragraph[], look: Look, scale: number, width: number) => Setting & { hasNearMiss: boolean }}
 */
function wrap(paragraphs, look, scale, width) {
  /** @type {Line[]} */
  const lines = [];
  let [height, hasNearMiss] = [0, false];
  for (const paragraph of paragraphs) {
    const size = look.fontSize * scale * paragraph.scale;
    const indent = (paragraph.indent ?? 0) * size;
    const room = width - indent + 0.5;
    /** @type {(marker?: string) => Line} */
    const startLine = (marker) => {
      lines.push({ runs: [], size, indent, width: 0, top: height, marker });
      height += size * LINE_HEIGHT;
      return lines[lines.length - 1];
    };
    let [line, gap] = [startLine(paragraph.marker), ""];
    for (const run of paragraph.runs) {
      /** @param {string} text */
      const measure = (text) => (text ? widthInEms(text, run, look) * size : 0);
      /** @param {string} piece */
      const place = (piece) => {
        if (line.runs.length && line.width + measure(gap) + measure(piece) > room) [line, gap] = [startLine(), ""];
        line.runs.push({ ...run, text: gap + piece });
        line.width += measure(gap) + measure(piece);
        gap = "";
      };
      for (const word of run.text.match(WORDS) ?? []) {
        if (word[0] === " ") gap += word;
        else if (measure(word) <= room) place(word);
        else {
          hasNearMiss ||= (measure(word) / scale) * 0.75 <= room;
          for (const { segment } of graphemes.segment(word)) place(segment);
        }
      }
    }
  }
  const widest = lines.reduce((most, line) => Math.max(most, line.indent + line.width), 0);
  return { lines, width: widest, height, scale, hasNearMiss };
}

/** @type {(setting: Setting, height: number) => Setting} */
function cutShort(setting, height) {
  const lines = setting.lines.filter((line, at) => !at || line.top + line.size * LINE_HEIGHT <= height);
  const last = lines[lines.length - 1];
  if (lines.length < setting.lines.length) last.runs.splice(last.runs.length > 1 ? -1 : 1, 1, { text: " …" });
  return { ...setting, lines, height: last.top + last.size * LINE_HEIGHT };
}
