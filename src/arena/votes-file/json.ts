import { type Item, itemEnd, items, parseItem } from '../../platform/files/json-items';
import { isMapping } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { findColumns, readWinner, type Columns } from './columns';
import type { Tally } from './tally';

/** How an object such as `{"votes": [...]}` starts its list. */
const WRAPPED_LIST = /"(?:votes|data|rows|items|records|battles|results)"\s*:\s*(?=\[)/i;

/** Votes as JSON objects: in an array, one a line, or in the list of one outer object. */
export function readJsonVotes(text: string, tally: Tally): void {
  let keysBefore: string[] = [];
  let columns: Columns | undefined;
  const read = ({ line, source }: Item, outermost: boolean): void => {
    let list: Iterable<Item> = [];
    tally.row(line, () => {
      const object = parseObject(source);
      const keys = Object.keys(object);
      if (keys.length !== keysBefore.length || keys.some((key, at) => key !== keysBefore[at])) {
        [columns, keysBefore] = [findColumns(keys), keys];
      }
      if (columns) {
        const field = (column: number): string => textOf(object, keys[column]!);
        const flag = (column: number): string => {
          const value = object[keys[column]!];
          return typeof value === 'boolean' ? String(value) : field(column);
        };
        return tally.vote(
          line,
          columns.form,
          field(columns.left),
          field(columns.right),
          readWinner(columns, columns.winner.length > 1 ? flag : field),
        );
      }
      const wrapped = outermost ? wrappedList(source) : undefined;
      if (!wrapped) throw new Refusal('lacks one of the fields of a vote');
      list = items(wrapped.source, line + wrapped.line - 1);
    });
    for (const item of list) read(item, false);
  };
  for (const item of items(text, 1)) read(item, true);
}

function wrappedList(source: string): Item | undefined {
  const match = WRAPPED_LIST.exec(source);
  if (!match) return undefined;
  const start = match.index + match[0].length;
  return {
    line: source.slice(0, start).split('\n').length,
    source: source.slice(start, itemEnd(source, start, false).end),
  };
}

function parseObject(source: string): Record<string, unknown> {
  const value = parseItem(source, 'starts something that is not valid JSON');
  if (!isMapping(value)) throw new Refusal('has a value that is not a JSON object');
  return value;
}

function textOf(object: Record<string, unknown>, key: string): string {
  const value = object[key] ?? '';
  if (typeof value === 'string' || typeof value === 'number') return String(value);
  throw new Refusal(`has a ${key} that is not text`);
}
