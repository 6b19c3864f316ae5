import { UNKNOWN } from '../../../../submission/comparison';

export type Direction = 'ascending' | 'descending';

/** Worst first, for each kind of verdict. */
const VERDICTS = [
  ...['broken', 'suspect', 'healthy'],
  ...['none', 'fail', 'worse', 'inconclusive', 'same', 'better', 'pass'],
];

const alphabet = new Intl.Collator('en', { numeric: true });

/** The number or verdict that a cell begins with, or NaN. */
function sizeOf(cell: string): number {
  const [word = ''] = cell.split(/[ ,]/);
  return VERDICTS.includes(word) ? VERDICTS.indexOf(word) : Number(word || NaN);
}

/** The cells' indexes, sorted. Numbers and verdicts come first, then texts, then empty cells. */
export function sortedIndexes(cells: readonly string[], direction: Direction): number[] {
  const sign = direction === 'ascending' ? 1 : -1;
  return cells
    .map((cell, index) => {
      const size = sizeOf(cell);
      return { cell, index, size, kind: cell === UNKNOWN ? 2 : Number(Number.isNaN(size)) };
    })
    .sort(
      (a, b) =>
        a.kind - b.kind ||
        sign * (a.kind === 0 ? a.size - b.size : alphabet.compare(a.cell, b.cell)),
    )
    .map(({ index }) => index);
}
