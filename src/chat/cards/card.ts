import { isMapping, show } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';

export const MAX_NAME_LENGTH = 100;
export const MAX_GREETINGS = 200;
/** Fields under the names that Pygmalion's JSON and text-generation-webui's YAML give them. */
const OTHER_NAMES: Record<string, string[]> = {
  name: ['char_name'],
  description: ['char_persona', 'context'],
  first_mes: ['char_greeting', 'greeting'],
  mes_example: ['example_dialogue'],
  scenario: ['world_scenario'],
  creator_notes: ['creatorcomment'],
};
const TELLING_KEYS = [
  ...['first_mes', 'personality', 'scenario', 'mes_example'],
  ...Object.values(OTHER_NAMES).flat(),
];

type Fields = Record<string, unknown>;

/** What Paddock uses of a character card. Its texts still have their macros. */
export interface Card {
  /** The nickname, if there is one. */
  name: string;
  /** The system prompt, description, personality and constant lore. */
  definition: string;
  scenario: string;
  /** One for each `<START>`. */
  examples: string[];
  greetings: string[];
  /** For the reader, never for a model. */
  creatorNotes: string;
  /** What the card has for a prompt, and Paddock leaves out. */
  ignored: string[];
}

/** Reads V2 and V3, whose fields are under `data`, and the older forms, which have them at the top. */
export function toCard(json: unknown): Card {
  const fields = fieldsOf(json);
  const text = (key: string): string =>
    [key, ...(OTHER_NAMES[key] ?? [])].reduce(
      (found, one) => found || textOf(fields[one], one),
      '',
    );
  const lore = loreOf(fields.character_book);
  const personality = text('personality');
  const { depth_prompt } = isMapping(fields.extensions) ? fields.extensions : ({} as Fields);
  return {
    name: nameOf(text('nickname') || text('name')),
    definition: paragraphs(
      text('system_prompt'),
      ...lore.before,
      text('description'),
      personality && `{{char}}'s personality: ${personality}`,
      ...lore.after,
    ),
    scenario: text('scenario'),
    examples: text('mes_example')
      .split(/<START>/i)
      .map((example) => example.trim())
      .filter(Boolean),
    greetings: [text('first_mes'), ...alternatesOf(fields.alternate_greetings)].filter(Boolean),
    creatorNotes: text('creator_notes'),
    ignored: [
      text('post_history_instructions') && 'the post-history instructions',
      isMapping(depth_prompt) && depth_prompt.prompt ? "the character's note" : '',
      lore.keyed === 1 ? '1 lorebook entry that needs a keyword' : '',
      lore.keyed > 1 ? `${lore.keyed} lorebook entries that need a keyword` : '',
    ].filter(Boolean),
  };
}

export function paragraphs(...texts: string[]): string {
  return texts.filter(Boolean).join('\n\n');
}

function fieldsOf(json: unknown): Fields {
  if (isMapping(json)) {
    const { spec, data } = json;
    const isNamed = typeof spec === 'string' && /^chara_card_v\d/i.test(spec);
    const fields = isMapping(data) ? data : json;
    if ((isNamed && fields === data) || TELLING_KEYS.some((key) => key in fields)) return fields;
    // A name is enough for SillyTavern, but packages and lorebooks have one too.
    const isOther = 'spec' in json || 'version' in fields || 'entries' in fields;
    if ('name' in fields && !isOther) return fields;
  }
  throw new Refusal(
    'is not a character card. A card has name and first_mes, at the top or under data.',
  );
}

function nameOf(given: string): string {
  const name = given.replace(/\s+/g, ' ');
  if (!name) throw new Refusal('has no name. Give the character one.');
  if (name.length > MAX_NAME_LENGTH) {
    throw new Refusal(`has a name of over ${MAX_NAME_LENGTH} characters. Shorten it.`);
  }
  return name;
}

/** Without control characters, which would act on a terminal. */
export function textOf(value: unknown, key: string): string {
  if (value === undefined || value === null) return '';
  if (typeof value !== 'string' && typeof value !== 'number') {
    throw new Refusal(`has ${show(value)} as ${key}, which must be text.`);
  }
  return `${value}`
    .replace(/\r\n?/g, '\n')
    .replace(/[^\P{Cc}\n\t]/gu, '')
    .trim();
}

function alternatesOf(value: unknown): string[] {
  const greetings: unknown[] = Array.isArray(value) ? value : [value];
  if (greetings.length > MAX_GREETINGS) {
    throw new Refusal(`has over ${MAX_GREETINGS} alternate_greetings. Remove some.`);
  }
  return greetings.map((greeting, index) => textOf(greeting, `alternate_greetings[${index}]`));
}

function loreOf(book: unknown): { before: string[]; after: string[]; keyed: number } {
  const given = isMapping(book) ? book.entries : undefined;
  // SillyTavern's own lorebooks number their entries in an object.
  const entries = (Array.isArray(given) || isMapping(given) ? Object.values<unknown>(given) : [])
    .filter(isMapping)
    .filter(({ enabled, disable }) => enabled !== false && disable !== true)
    .sort((a, b) => (Number(a.insertion_order) || 0) - (Number(b.insertion_order) || 0));
  const lore = { before: [] as string[], after: [] as string[], keyed: 0 };
  for (const { content, constant, position } of entries) {
    const lines = textOf(content, "a lorebook entry's content").split('\n');
    const text = lines
      .filter((line) => !line.startsWith('@@'))
      .join('\n')
      .trim();
    const has = (decorator: string): boolean => lines.some((line) => line.trim() === decorator);
    const isForced = has('@@activate');
    if (!text || (has('@@dont_activate') && !isForced)) continue;
    if (constant !== true && !isForced) lore.keyed++;
    else lore[position === 'before_char' ? 'before' : 'after'].push(text);
  }
  return lore;
}
