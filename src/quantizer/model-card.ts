/** A model's name, licence and base models, under the keys that llama.cpp's converter gives them. */
import path from 'node:path';
import { parse } from 'yaml';
import { unicodeEncoding } from '../platform/files/decoding';
import { readBytes } from '../platform/hub/contents';
import type { ModelFiles } from '../platform/hub/source';
import { isMapping } from '../platform/input/problems';
import { Refusal } from '../platform/refusal';
import { KIB } from '../platform/units';
import type { Metadata } from './gguf';

const OPENING_BYTES = 64 * KIB;
const LONGEST_VALUE = 500;
const MOST_BASE_MODELS = 32;

/** The top-level keys that are used, each with the lines that belong to it. */
const USED_ENTRY =
  /^(?:name|model_name|license(?:_name|_link)?|base_model(?:s|_sources)?) *:.*(?:\n(?:[ #-].*|(?=\n)))*/gm;

/** The converter's rules for the parts of a name, between its dashes. */
const VERSION = /^(v|iter)?\d+(\.\d+)*$/i;
const ENDS_FAMILY =
  /^(i?q\d(_\w)*|b?fp?(16|32)|a\d+([._]\d+)?[kmbt]\d?|small|mini|medium|large|x?xl|chat|instruct|vision|lora)$/i;

type Card = Record<string, unknown>;

/** Depends on the repository alone, since submissions share an artifact. */
export async function describeOrigin(source: ModelFiles): Promise<Metadata> {
  const card = parseFrontMatter(await readOpening(source));
  // A subfolder or a base is no part of the name.
  const folder = path.basename(source.pinned?.repo ?? source.label);
  const name = text(card.name) ?? text(card.model_name) ?? text(title(folder));
  const bases = texts(card.base_model ?? card.base_models ?? card.base_model_sources)
    .slice(0, MOST_BASE_MODELS)
    .map(describeBase);
  const metadata: Metadata = {
    // llama.cpp changes the tokenizer of a model with such a name, or fails to load it.
    'general.name': name?.replace(/(phi)-?(?=3)|(modern)-(?=bert)/gi, '$1$2 '),
    'general.license': text(texts(card.license).join(',')),
    'general.license.name': text(card.license_name),
    'general.license.link': text(card.license_link),
    'general.base_model.count': bases.length || undefined,
  };
  for (const [index, base] of bases.entries()) {
    for (const [key, value] of Object.entries(base)) {
      metadata[`general.base_model.${index}.${key}`] = value || undefined;
    }
  }
  return metadata;
}

/** An outage is passed on, so that the retry gives the same bytes as any other build. */
async function readOpening(source: ModelFiles): Promise<string> {
  try {
    const file = await source.stat('README.md');
    if (!file || file.size === 0) return '';
    const end = Math.min(file.size ?? Infinity, OPENING_BYTES);
    const bytes = await readBytes(source, file, { start: 0, end });
    return new TextDecoder(unicodeEncoding(bytes)).decode(bytes).replace(/\r\n?/g, '\n');
  } catch (error) {
    if (error instanceof Refusal) return '';
    throw error;
  }
}

/** Entry by entry, so that a mistake or megabytes of scores elsewhere do not cost the licence. */
function parseFrontMatter(opening: string): Card {
  const [first, ...lines] = opening.split('\n');
  if (first?.trimEnd() !== '---') return {};
  const end = lines.findIndex((line) => line.trimEnd() === '---');
  // If it has no end here, the last line goes, since the limit may have cut it.
  const matter = lines.slice(0, end).join('\n').replaceAll('\t', '  ');
  const card: Card = {};
  for (const [entry] of matter.matchAll(USED_ENTRY)) {
    try {
      const parsed: unknown = parse(entry, { logLevel: 'error', maxAliasCount: 0 });
      if (isMapping(parsed)) Object.assign(card, parsed);
    } catch {
      // The artifact goes without this entry.
    }
  }
  return card;
}

function text(value: unknown): string | undefined {
  if (typeof value !== 'string' || value.length > LONGEST_VALUE) return undefined;
  return value.replace(/[\p{Cc}\p{Cs}]+/gu, ' ').trim() || undefined;
}

function texts(value: unknown): string[] {
  return [value].flat().flatMap((item) => text(item) ?? []);
}

/** From a hub id, or from an address. */
function describeBase(given: string): Record<string, string | undefined> {
  const isAddress = /^(https?|ssh):\/\//.test(given);
  const id = isAddress ? /^https?:\/\/huggingface\.co\/([^/]+\/[^/]+)$/.exec(given)?.[1] : given;
  if (!id) return { repo_url: given };
  if (id.includes(' ')) return { name: title(id) };
  const slash = id.indexOf('/');
  const name = id.slice(slash + 1);
  const owner = slash > 0 && !id.startsWith('.') ? id.slice(0, slash) : undefined;
  return {
    name: title(name),
    version: versionOf(name),
    organization: owner && title(owner),
    repo_url: isAddress ? given : owner && `https://huggingface.co/${id}`,
  };
}

/** A number in the family's own name, as in Llama-3.1-8B, is not a version. */
function versionOf(name: string): string {
  const parts = name.split('-').filter(Boolean);
  const isVersion = (part: string): boolean => VERSION.test(part);
  const end = parts.findIndex(
    (part, at) => !isVersion(part) && (!/^\p{L}/u.test(part) || (at > 0 && ENDS_FAMILY.test(part))),
  );
  const start = end >= 0 ? end : parts.findLastIndex((part) => !isVersion(part)) + 1;
  return parts.slice(start).filter(isVersion).join('-');
}

/** Acronyms, sizes and versions keep their case. */
function title(id: string): string {
  const words = id.split(/[\s-]+/).filter(Boolean);
  const keeps = (word: string): boolean =>
    word !== word.toLowerCase() || /^(v\d+(\.\d+)*|\d.*)$/.test(word);
  const capitalized = (word: string): string =>
    word.replace(/(?<!\p{L})\p{L}/gu, (letter) => letter.toUpperCase());
  return words.map((word) => (keeps(word) ? word : capitalized(word))).join(' ');
}
