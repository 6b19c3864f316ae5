import { isMapping } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { MAX_GREETINGS, textOf } from './card';

type Fields = Record<string, unknown>;

const fieldsOf = (value: unknown): Fields => (isMapping(value) ? value : {});
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/**
 * The first character of a Backyard AI archive (BYAF), as a card's fields. The first scenario sets
 * the scene, and the others give only their greetings. `read` parses a file of the archive.
 */
export async function fromBackyard(read: (path: string) => Promise<unknown>): Promise<Fields> {
  const manifest = fieldsOf(await read('manifest.json'));
  const [characterPath] = listOf(manifest.characters);
  if (typeof characterPath !== 'string') {
    throw new Refusal('has a manifest.json that lists no character. Export the character again.');
  }
  const paths = listOf(manifest.scenarios);
  if (paths.length > MAX_GREETINGS) {
    throw new Refusal(`has over ${MAX_GREETINGS} scenarios. Remove some.`);
  }
  const character = fieldsOf(await read(characterPath));
  const scenarios: Fields[] = [];
  for (const path of paths) scenarios.push(fieldsOf(await read(textOf(path, 'a scenario'))));

  const [scene = {}] = scenarios;
  const messages = (list: unknown): string[] =>
    listOf(list).map((message) => withMacros(fieldsOf(message).text, "a message's text"));
  const [first_mes, ...others] = scenarios.map(({ firstMessages }) => messages(firstMessages)[0]);
  return {
    name: character.name || character.displayName,
    description: withMacros(character.persona, 'persona'),
    scenario: withMacros(scene.narrative, 'narrative'),
    system_prompt: withMacros(scene.formattingInstructions, 'formattingInstructions'),
    mes_example: messages(scene.exampleMessages).join('<START>'),
    first_mes,
    alternate_greetings: [...new Set(others)].filter((greeting) => greeting !== first_mes),
    character_book: {
      entries: listOf(character.loreItems).map((item) => ({ content: fieldsOf(item).value })),
    },
  };
}

/** Backyard writes `{character}` and `{user}`, with a `#` before a speaker. */
function withMacros(value: unknown, key: string): string {
  return textOf(value, key)
    .replace(/#(?=\{(character|user)\}:)/gi, '')
    .replace(/\{character\}(?!\})/gi, '{{char}}')
    .replace(/\{user\}(?!\})/gi, '{{user}}');
}
