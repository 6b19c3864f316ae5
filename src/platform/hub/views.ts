/** A model whose files are not simply those at a repository's root. */
import { readText } from './contents';
import type { ModelFiles } from './source';

export const ADAPTER_CONFIG = 'adapter_config.json';
export const ADAPTER_WEIGHTS = 'adapter_model.safetensors';
/** A job keeps the adapter's matrices in a scratch file. */
export const MAX_ADAPTER_BYTES = 8e9;

const TOKENIZER_CONFIG = 'tokenizer_config.json';
const TEMPLATES = [
  'chat_template.jinja',
  'chat_template.json',
  'additional_chat_templates/tool_use.jinja',
];
const VOCABULARY = [
  ...['tokenizer.json', 'vocab.json', 'merges.txt', 'vocab.txt'],
  ...['tokenizer.model', 'spiece.model', 'tekken.json'],
];
/** Files that only make sense together. An adapter with one of a group replaces the whole group. */
const GROUPS = [
  VOCABULARY,
  [TOKENIZER_CONFIG, 'special_tokens_map.json', 'added_tokens.json'],
  TEMPLATES,
  ['generation_config.json'],
];

export function within(files: ModelFiles, subfolder?: string): ModelFiles {
  if (!subfolder) return files;
  const prefix = `${subfolder}/`;
  return {
    label: `${files.label}/${subfolder}`,
    async stat(name) {
      const file = await files.stat(prefix + name);
      return file && { ...file, name };
    },
    read: (file, range) => files.read({ ...file, name: prefix + file.name }, range),
    list: async () =>
      (await files.list()).flatMap((name) =>
        name.startsWith(prefix) ? name.slice(prefix.length) : [],
      ),
  };
}

/** The base's config and weights, with the adapter's own files and whatever tokenizer it brings. */
export function overBase(adapter: ModelFiles, base: ModelFiles): ModelFiles {
  async function hasAny(names: string[]): Promise<boolean> {
    if ((await Promise.all(names.map((name) => adapter.stat(name)))).some(Boolean)) return true;
    // The base's template file would otherwise win over a template in the adapter's settings.
    const settings = names === TEMPLATES ? await readText(adapter, TOKENIZER_CONFIG) : undefined;
    return /"chat_template"\s*:\s*["[]/.test(settings ?? '');
  }
  const brought = new Map<string[], Promise<boolean>>();
  async function ownerOf(name: string): Promise<ModelFiles> {
    if ([ADAPTER_CONFIG, ADAPTER_WEIGHTS, 'README.md'].includes(name)) return adapter;
    const group = GROUPS.find((names) => names.includes(name));
    if (!group) return base;
    if (!brought.has(group)) brought.set(group, hasAny(group));
    return (await brought.get(group)) ? adapter : base;
  }
  return {
    label: `${adapter.label} on ${base.label}`,
    stat: async (name) => (await ownerOf(name)).stat(name),
    list: () => base.list(),
    async *read(file, range) {
      yield* (await ownerOf(file.name)).read(file, range);
    },
  };
}
