export interface Point {
  x: number;
  y: number;
}

export interface Box {
  left: number;
  right: number;
  top: number;
  bottom: number;
}

/** `x` and `y` are the end of the text that is nearest to its point. */
export interface Label extends Point {
  text: string;
  isLeft: boolean;
}

const [LINE_PX, DOT_PX, GAP_PX] = [15, 6, 22];
const LEAST_START = 3;
/** How many free places are tried for one that crosses no line. */
const MOST_TRIED = 40;

/** Where a label may go, from its point, nearest first. */
const OFFSETS = Array.from({ length: 16 }, (_, column) => GAP_PX + column * 14)
  .flatMap((x) => [x, -x])
  .flatMap((x) => Array.from({ length: 121 }, (_, row) => ({ x, y: (row - 60) * 5 })))
  .sort((a, b) => Math.hypot(a.x, a.y) - Math.hypot(b.x, b.y));

const wordsOf = (name: string): string[] => name.split(/[\s_(),-]+/).filter(Boolean);

/**
 * Cuts each name to `most` characters. It keeps its start, and the words in which it differs from
 * the names that start alike: a version, or the values that a sweep tried.
 */
export function shortenNames(names: readonly string[], most: number): string[] {
  const all = names.map(wordsOf);
  return names.map((name) => {
    const [letters, words] = [[...name], wordsOf(name)];
    if (letters.length <= most) return name;
    const alike = all.filter(([first]) => first === words[0]);
    const own = words.filter((word, at) => alike.some((other) => other[at] !== word));
    const end = [...(own.join(' ') || (words.at(-1) ?? ''))].slice(LEAST_START + 1 - most);
    return `${letters.slice(0, most - end.length - 1).join('')}…${end.join('')}`;
  });
}

/** A generous guess, for text of 12 px. */
function widthOf(text: string): number {
  const widths = [...text].map((sign) => (sign > '\u2e7f' ? 14 : /[A-Zmw…@%]/.test(sign) ? 11 : 7));
  return widths.reduce((sum, width) => sum + width, 6);
}

export function boxOf({ x, y, text, isLeft }: Label, width = widthOf(text)): Box {
  const left = isLeft ? x - width : x;
  return { left, right: left + width, top: y - LINE_PX / 2, bottom: y + LINE_PX / 2 };
}

export const overlap = (a: Box, b: Box): boolean =>
  a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;

const around = ({ x, y }: Point, radius: number): Box => ({
  ...{ left: x - radius, right: x + radius },
  ...{ top: y - radius, bottom: y + radius },
});

/** Spots along the line from a point to its label. */
function lineOf(from: Point, to: Point): Box[] {
  const steps = Math.ceil(Math.hypot(to.x - from.x, to.y - from.y) / 8);
  return Array.from({ length: steps }, (_, step) => {
    const along = (axis: keyof Point): number =>
      from[axis] + ((to[axis] - from[axis]) * step) / steps;
    return around({ x: along('x'), y: along('y') }, 0);
  });
}

/** The height that each label aims for. Those of a cluster fan out around it, in its order. */
function fanOut(points: readonly Point[]): Map<Point, number> {
  const push = (sorted: Point[], sign: 1 | -1): Map<Point, number> => {
    const heights = new Map<Point, number>();
    for (const point of sorted) {
      const near = [...heights].filter(([other]) => Math.abs(other.x - point.x) < 2 * GAP_PX);
      heights.set(point, Math.max(sign * point.y, ...near.map(([, y]) => y + LINE_PX + 1)));
    }
    return heights;
  };
  const sorted = points.toSorted((a, b) => a.y - b.y);
  const [down, up] = [push(sorted, 1), push(sorted.toReversed(), -1)];
  return new Map(
    points.map((point) => [point, ((down.get(point) ?? 0) - (up.get(point) ?? 0)) / 2]),
  );
}

/**
 * Gives each point the nearest place within `area` that covers no point and no other label, and
 * if possible keeps labels off the lines that lead to them. Undefined if they do not all fit.
 */
export function placeLabels(
  points: readonly (Point & { text: string })[],
  area: Box,
): Label[] | undefined {
  const dots = points.map((point) => around(point, DOT_PX));
  const [labels, boxes, lines]: [Label[], Box[], Box[]] = [[], [], []];
  const isClear = (box: Box, of: Box[]): boolean => !of.some((other) => overlap(box, other));
  const aims = fanOut(points);
  for (const point of points) {
    const aim = Math.min(Math.max(aims.get(point) ?? point.y, area.top), area.bottom);
    const width = widthOf(point.text);
    const free: Label[] = [];
    for (const { x, y } of OFFSETS) {
      const label = { text: point.text, x: point.x + x, y: aim + y, isLeft: x < 0 };
      const box = boxOf(label, width);
      if (box.left < area.left || box.right > area.right) continue;
      if (box.top < area.top || box.bottom > area.bottom) continue;
      if (isClear(box, boxes) && isClear(box, dots) && free.push(label) === MOST_TRIED) break;
    }
    const isTidy = (label: Label): boolean =>
      isClear(boxOf(label, width), lines) &&
      lineOf(point, label).every((spot) => isClear(spot, boxes));
    const label = free.find((one) => one.y === aim && isTidy(one)) ?? free.find(isTidy) ?? free[0];
    if (!label) return undefined;
    labels.push(label);
    boxes.push(boxOf(label, width));
    lines.push(...lineOf(point, label));
  }
  return labels;
}
