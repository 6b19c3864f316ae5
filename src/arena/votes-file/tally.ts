import { Refusal } from '../../platform/refusal';
import type { PairCount } from '../ratings/ratings';
import { VOTE_FORMS, plainWord, type Form } from './columns';

export const MAX_MODELS = 2000;
export const MAX_NAME_LENGTH = 200;
const PLACES_SHOWN = 10;
const TIES = new Set(['tie', 'tiebothbad', 'bothbad', 'draw']);
const SIDES = new Map<string, Outcome>([
  ...['left', 'modela', 'a'].map((word) => [word, 'left'] as const),
  ...['right', 'modelb', 'b'].map((word) => [word, 'right'] as const),
]);
const SPREADSHEET_ERROR = /^#(N\/A|REF!|NAME\?|VALUE!|DIV\/0!|NULL!|NUM!|ERROR!)$/;

type Outcome = 'left' | 'right' | 'tie';

/** One way in which the file writes a model's name. */
interface Spelling {
  text: string;
  model: number;
  uses: number;
}

/** Counts a file's votes by pair, and collects the errors in its rows. */
export class Tally {
  private readonly models = new Map<string, number>();
  private readonly spellings = new Map<string, Spelling>();
  private readonly words = new Map<string, string>();
  /** For each left model: wins, losses and ties against each right one. A Map is much slower. */
  private readonly counts: Uint32Array[] = [];
  private readonly problems: string[] = [];
  private readonly leftOut = new Map<string, { count: number; lines: number[] }>();

  constructor(readonly file: string) {}

  /** Runs `read` for the row at this line. Its Refusal completes "line 3 ...". */
  row(line: number, read: () => void): void {
    try {
      read();
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      if (this.problems.length === PLACES_SHOWN) this.refuse('More bad lines follow.');
      this.problems.push(`${this.file}: line ${line} ${error.message}.`);
    }
    if (this.models.size > MAX_MODELS) {
      throw new Refusal(
        `${this.file}: line ${line} passes the limit of ${MAX_MODELS} models. Check that the columns hold names, or rate fewer.`,
      );
    }
  }

  vote(line: number, form: Form, leftName: string, rightName: string, winner: string): void {
    const left = this.spelling(leftName, 'first');
    const right = this.spelling(rightName, 'second');
    const outcome = this.outcome(winner, form, left.model, right.model);
    if (left.model === right.model) return this.leaveOut(line, 'a model against itself');
    left.uses++;
    right.uses++;
    const counts = (this.counts[left.model] ??= new Uint32Array(3 * MAX_MODELS));
    counts[3 * right.model + (outcome === 'left' ? 0 : outcome === 'right' ? 1 : 2)]!++;
  }

  leaveOut(line: number, reason: string): void {
    const entry = this.leftOut.get(reason) ?? { count: 0, lines: [] };
    if (entry.count++ < PLACES_SHOWN) entry.lines.push(line);
    this.leftOut.set(reason, entry);
  }

  refuse(...more: string[]): never {
    throw new Refusal([...this.problems, ...more, `Nothing was rated. ${VOTE_FORMS}`].join('\n'));
  }

  finish(): { pairs: PairCount[]; notes: string[] } {
    if (this.problems.length > 0) this.refuse();
    const notes = [...this.leftOut].map(([reason, { count, lines }]) => {
      const rest = count > lines.length ? ` and ${count - lines.length} more` : '';
      return `${this.file}: left out ${count > 1 ? 'lines' : 'line'} ${lines.join(', ')}${rest}: ${reason}.`;
    });
    const names = this.spellingsByUse().map(([name = '', ...others]) => {
      if (others.length > 0)
        notes.push(`${this.file}: counted ${others.map(quote).join(', ')} as ${quote(name)}.`);
      return name;
    });
    const pairs: PairCount[] = [];
    this.counts.forEach((counts, left) =>
      names.forEach((b, right) => {
        const [a_wins, b_wins, ties] = [
          counts[3 * right]!,
          counts[3 * right + 1]!,
          counts[3 * right + 2]!,
        ];
        if (a_wins + b_wins + ties > 0) pairs.push({ a: names[left]!, b, a_wins, b_wins, ties });
      }),
    );
    return { pairs, notes };
  }

  /** Each model's spellings, commonest first, so that its name does not depend on the rows' order. */
  private spellingsByUse(): string[][] {
    const models = Array.from(this.models, () => new Map<string, number>());
    for (const { text, model, uses } of this.spellings.values()) {
      models[model]!.set(text, (models[model]!.get(text) ?? 0) + uses);
    }
    return models.map((uses) =>
      [...uses.keys()].sort((x, y) => uses.get(y)! - uses.get(x)! || (x < y ? -1 : 1)),
    );
  }

  private spelling(cell: string, side: string): Spelling {
    const known = this.spellings.get(cell);
    if (known) return known;
    const text = tidy(cell);
    if (text === '' || SPREADSHEET_ERROR.test(text))
      throw new Refusal(`has no name for its ${side} model`);
    if (text.length > MAX_NAME_LENGTH)
      throw new Refusal(`has a name of over ${MAX_NAME_LENGTH} characters`);
    if (/[^\P{Cc}\t]/u.test(cell.trim())) {
      throw new Refusal(`has a line break or a control character in the name ${quote(cell)}`);
    }
    const key = keyOf(text);
    if (!this.models.has(key)) this.models.set(key, this.models.size);
    const spelling = { text, model: this.models.get(key)!, uses: 0 };
    this.spellings.set(cell, spelling);
    return spelling;
  }

  /** Tries the columns' names, then the models' names, then synonyms, since a model may be called "A". */
  private outcome(winner: string, form: Form, left: number, right: number): Outcome {
    let word = this.words.get(winner);
    if (word === undefined) this.words.set(winner, (word = plainWord(winner)));
    if (word === form[0]) return 'left';
    if (word === form[1]) return 'right';
    if (word === 'tie') return 'tie';
    const named = this.spellings.get(winner)?.model ?? this.models.get(keyOf(winner));
    if (named === left) return 'left';
    if (named === right) return 'right';
    if (TIES.has(word)) return 'tie';
    if (winner.trim() === '') throw new Refusal('has no winner');
    const side = named === undefined ? SIDES.get(word) : undefined;
    if (side) return side;
    throw new Refusal(
      `has the winner ${quote(winner)}, which is not a side, a tie or one of its two models`,
    );
  }
}

function tidy(name: string): string {
  return name
    .normalize()
    .replace(/[\u200b\u200e\u200f\ufeff]/g, '')
    .replace(/\s+/g, ' ')
    .trim();
}

/** The same for a name in any case or Unicode form: decomposed, full-width or with ligatures. */
function keyOf(name: string): string {
  const visible = name.replace(/\p{Default_Ignorable_Code_Point}/gu, '');
  // A non-breaking hyphen normalizes to U+2010, and not to the keyboard's.
  return tidy(visible.normalize('NFKC').toLowerCase()).replaceAll('\u2010', '-');
}

function quote(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}…` : text);
}
