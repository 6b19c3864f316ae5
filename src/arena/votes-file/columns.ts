import { Refusal } from '../../platform/refusal';

export const VOTE_FORMS =
  'A vote has left, right and winner (left, right or tie), ' +
  'or model_a, model_b and winner (model_a, model_b or tie), ' +
  'or model_a, model_b and a 1 in winner_model_a, winner_model_b or winner_tie.';

/** The column names of a vote's two sides, as `plainWord` normalizes them. */
export type Form = readonly [string, string];

const FORMS: Form[] = [
  ['left', 'right'],
  ['modela', 'modelb'],
];

export interface Columns {
  form: Form;
  left: number;
  right: number;
  /** One column that names the winner, or LMSYS's three of 0 and 1: left, right and tie. */
  winner: number[];
}

/** "Model A", "model_a" and "modelA" are one word. */
export function plainWord(text: string): string {
  return text
    .normalize('NFKD')
    .toLowerCase()
    .replace(/[\s\p{Cf}\p{M}._\-#:*"()]/gu, '');
}

export function formsIn(names: string[]): Form[] {
  const words = new Set(names.map(plainWord));
  const has = (word: string): boolean => words.has(word);
  return FORMS.filter((form) => form.every(has) && (has('winner') || flagsOf(form).every(has)));
}

function flagsOf(form: Form): string[] {
  return [...form, 'tie'].map((outcome) => `winner${outcome}`);
}

/** A row's winner, as a single column would name it. */
export function readWinner({ form, winner }: Columns, cell: (column: number) => string): string {
  const cells = winner.map(cell);
  if (cells.length === 1) return cells[0]!;
  const won = [...form, 'tie'].filter((_, at) => isSet(cells[at]!));
  if (won.length === 1) return won[0]!;
  throw new Refusal(
    `has a 1 in ${won.length || 'none'} of its three winner columns, but needs one`,
  );
}

/** As pandas, NumPy and spreadsheets write 0 and 1. */
function isSet(cell: string): boolean {
  const value = cell.normalize('NFKC').trim();
  if (/^(1([.,]0+)?(e[+-]?0+)?|true)$/i.test(value)) return true;
  if (/^(0([.,]0+)?(e[+-]?0+)?|false|)$/i.test(value)) return false;
  throw new Refusal(
    `has ${JSON.stringify(cell.slice(0, 60))} in a winner column, which takes 0 or 1`,
  );
}

/** Where a vote's parts are among a header's cells or an object's keys, if all are there. */
export function findColumns(names: string[]): Columns | undefined {
  const words = names.map(plainWord);
  const [form, other] = formsIn(names);
  if (!form) return undefined;
  if (other) throw new Refusal('has both left and right, and model_a and model_b; keep one pair');
  const only = (word: string): number => {
    const at = words.indexOf(word);
    if (at !== words.lastIndexOf(word))
      throw new Refusal(`has ${names[at]!.trim()} twice; keep one`);
    return at;
  };
  const winner = (words.includes('winner') ? ['winner'] : flagsOf(form)).map(only);
  return { form, left: only(form[0]), right: only(form[1]), winner };
}
