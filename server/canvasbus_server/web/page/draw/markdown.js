/** A label as paragraphs of styled runs. Markdown only ever chooses fonts: nothing in it becomes an element. */

/** @typedef {{ text: string, bold?: boolean, italic?: boolean, code?: boolean, link?: boolean, struck?: boolean }} Run */

/**
 * @typedef {object} Paragraph
 * @property {Run[]} runs
 * @property {number} scale Of the label's font size.
 * @property {number} [indent] In ems.
 * @property {string} [marker] A bullet or a number, left of the first line.
 */

const HEADING_SCALES = [1.6, 1.35, 1.2, 1.1, 1, 1];
const GAP = { runs: [], scale: 0.45 };
const FRONT_MATTER = /^---\n(?:[\w -]+:.*\n| *- .*\n)+---(?:\n|$)/;
const LAYOUT_TAG = /<\/?(?:[abipu]|em|strong|span|div|center|font|mark|small|big|su[bp]|h[1-6])(?: [^<>]*)?>/gi;
const ENTITIES = new Map(Object.entries({ nbsp: " ", amp: "&", lt: "<", gt: ">", quot: '"' }));
/** @type {[RegExp, Partial<Run>][]} The first group is the text that shows. */
const SPANS = [
  [/\\([^\w\s])/y, {}],
  [/`([^`]+)`/y, { code: true }],
  [/\*\*\*([^*]+)\*\*\*/y, { bold: true, italic: true }],
  [/\*\*(\S.{0,500}?)\*\*/y, { bold: true }],
  [/(?<!\w)__(\S.{0,500}?)__(?!\w)/y, { bold: true }],
  [/\*([^*\s][^*]*)\*/y, { italic: true }],
  [/(?<!\w)_([^_\s][^_]*)_(?!\w)/y, { italic: true }],
  [/~~([^~]+)~~/y, { struck: true }],
  [/==([^=\s][^=]*)==/y, { bold: true }],
  [/!?\[\[(?:[^[\]|]*\|)?([^[\]]+)\]\]/y, { link: true }],
  [/!?\[([^[\]]*)\]\([^)]*\)/y, { link: true }],
];

/** @type {(label: string) => Paragraph[]} */
export const plainParagraphs = (label) => label.split("\n").map((text) => ({ runs: [{ text }], scale: 1 }));

/** @type {(label: string) => Paragraph[]} */
export function markdownParagraphs(label) {
  /** @type {Paragraph[]} */
  const paragraphs = [];
  let isCode = false;
  for (const line of label.replace(FRONT_MATTER, "").split("\n")) {
    if (/^\s*(```|~~~)/.test(line)) isCode = !isCode;
    else if (isCode) paragraphs.push({ runs: [{ text: line, code: true }], scale: 0.875 });
    else if (!/^\s*\|[\s|:-]+$/.test(line)) {
      for (const part of line.replace(LAYOUT_TAG, "").split(/<br ?\/?>/i)) {
        const paragraph = readLine(part);
        if (paragraph !== GAP || (paragraphs.at(-1) ?? GAP) !== GAP) paragraphs.push(paragraph);
      }
    }
  }
  return paragraphs.at(-1) === GAP ? paragraphs.slice(0, -1) : paragraphs;
}

/** @type {(line: string) => Paragraph} */
function readLine(line) {
  if (/^[-*_]{3,}$|^$/.test(line.trim())) return GAP;
  const heading = /^ {0,3}(#{1,6}) +(.*)/.exec(line);
  if (heading) return { runs: readRuns(heading[2], { bold: true }), scale: HEADING_SCALES[heading[1].length - 1] };
  const item = /^( *)(?:[-*+]|(\d+[.)])) +(?:\[([ x])\] )?(.*)/.exec(line);
  if (item) {
    const [, spaces, number, tick, text] = item;
    const marker = number ?? (tick ? (tick === "x" ? "☑" : "☐") : "•");
    return { runs: readRuns(text, {}), scale: 1, indent: 1.3 + spaces.length * 0.3, marker };
  }
  const quote = /^>[> ]*(?:\[![\w-]+\][+-]? ?)?(.*)/.exec(line);
  if (quote) return { runs: readRuns(quote[1], { italic: true }), scale: 1, indent: 0.8 };
  const row = /^\|(.*)\|$/.exec(line.trim());
  const cells = row?.[1].split("|").map((cell) => cell.trim());
  return { runs: readRuns(cells?.join("  ·  ") ?? line, {}), scale: 1 };
}

/** @type {(text: string, style: Partial<Run>) => Run[]} */
function readRuns(text, style) {
  /** @type {Run[]} */
  const runs = [];
  /** @param {string} plain */
  const addPlain = (plain) =>
    runs.push({ ...style, text: plain.replace(/&(\w+);/g, (whole, name) => ENTITIES.get(name) ?? whole) });
  let done = 0;
  for (const { index } of text.matchAll(/[\\`*_~=![]/g)) {
    for (const [pattern, added] of index < done ? [] : SPANS) {
      pattern.lastIndex = index;
      const match = pattern.exec(text);
      if (!match) continue;
      addPlain(text.slice(done, index));
      const inner = { ...style, ...added };
      runs.push(...(added.code ? [{ ...inner, text: match[1] }] : readRuns(match[1], inner)));
      done = index + match[0].length;
      break;
    }
  }
  addPlain(text.slice(done));
  return runs;
}
