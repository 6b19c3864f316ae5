import { readCsv, type CsvRow } from '../../platform/files/csv-reader';
import { unescapeFormula } from '../../platform/files/csv-writer';
import { readTextFile, unwrapped, lineEnd } from '../../platform/files/text';
import { Refusal } from '../../platform/refusal';
import type { PairCount } from '../ratings/ratings';
import { VOTE_FORMS, findColumns, formsIn, readWinner, type Columns } from './columns';
import { readJsonVotes } from './json';
import { Tally } from './tally';

export const MAX_BYTES = 250e6;

export interface VotesFile {
  pairs: PairCount[];
  /** Tells the user which lines were skipped, and which spellings were merged. */
  notes: string[];
}

const SEPARATORS = [',', '\t', ';', '|'];
export const HEADER_WITHIN_LINES = 50;
const MAX_HEADER_LENGTH = 100_000;
/** As many as a spreadsheet has. */
export const MAX_COLUMNS = 16_384;

export async function readVotesFile(path: string): Promise<VotesFile> {
  return parseVotes(await readTextFile(path, MAX_BYTES), path);
}

/** One bad row refuses the file. The format is found from the content, since a pipe has no extension. */
export function parseVotes(text: string, name: string): VotesFile {
  const content = unwrapped(text);
  if (content.trim() === '') throw new Refusal(`${name} is empty. ${VOTE_FORMS}`);
  const tally = new Tally(name);
  if (isJson(content)) readJsonVotes(content, tally);
  else readTableVotes(content, tally);
  return tally.finish();
}

/** A table's title may start with a bracket too, as in "[Draft] Votes". */
function isJson(text: string): boolean {
  const start = text.slice(0, 10_000).replace(/^[ \t]*(#|\/\/).*/gm, '');
  return /^\s*(\{|\[\s*([{[\]"]|null|$))/.test(start);
}

/** Votes as CSV or TSV, under a header. */
function readTableVotes(text: string, tally: Tally): void {
  const { start, line: firstLine, separator } = findHeader(text, tally);
  let columns: Columns | undefined;
  let width = 0;
  const readRow = ({ line, cells, broken }: CsvRow): void => {
    const isTooWide = cells.length > MAX_COLUMNS;
    if (!isTooWide && !broken && cells.every(isBlank)) return;
    tally.row(line, () => {
      if (isTooWide) throw new Refusal(`passes the limit of ${MAX_COLUMNS} columns`);
      if (broken) throw new Refusal('has a quote that is not closed');
      // Files that were joined repeat their header, and not always in the same order.
      const header = !columns || cells.some(mayHeadWinners) ? findColumns(cells) : undefined;
      if (header) {
        [columns, width] = [header, cells.length];
        return;
      }
      // The header was refused, and its problem is the one to report.
      if (!columns) return;
      if (cells[0]!.startsWith('#') && cells.slice(1).every(isBlank))
        return tally.leaveOut(line, 'a comment');
      if (cells.length > width && !cells.slice(width).every(isBlank)) {
        throw new Refusal(
          `has ${cells.length} cells under a header of ${width}; put quotes around a cell with ${JSON.stringify(separator)} in it`,
        );
      }
      const cell = (column: number): string => unescapeFormula(cells[column] ?? '');
      tally.vote(
        line,
        columns.form,
        cell(columns.left),
        cell(columns.right),
        readWinner(columns, cell),
      );
    });
  };
  readCsv(text.slice(start), separator, readRow, { firstLine });
}

/** Finds the first line that is a header under some separator, and so the file's separator. */
function findHeader(
  text: string,
  tally: Tally,
): { start: number; line: number; separator: string } {
  const separators = [...SEPARATORS];
  for (let line = 1, start = 0; line <= HEADER_WITHIN_LINES && start < text.length; line++) {
    const content = text.slice(start, start + MAX_HEADER_LENGTH);
    const separator = separators.find((candidate) => isHeader(content, candidate));
    if (separator) return { start, line, separator };
    const end = lineEnd(text, start);
    const declared = /^"?sep=(.)/i.exec(content)?.[1];
    if (declared) separators.unshift(declared);
    else if (/[^\s,;|"]/.test(text.slice(start, end))) tally.leaveOut(line, 'above the header');
    start = end + 1;
  }
  return tally.refuse(
    `${tally.file} has no header for votes in its first ${HEADER_WITHIN_LINES} lines.`,
  );
}

function isHeader(content: string, separator: string): boolean {
  let names = content.slice(0, lineEnd(content, 0)).split(separator);
  // A header with an unclosed quote still counts, so that the error names its line.
  const readRow = ({ cells, broken }: CsvRow): void => {
    if (!broken) names = cells;
  };
  readCsv(content, separator, readRow, { limit: 1 });
  return formsIn(names).length > 0;
}

function mayHeadWinners(cell: string): boolean {
  return /winner/i.test(cell);
}

function isBlank(cell: string): boolean {
  return cell.trim() === '';
}
