import { parse, YAMLError } from 'yaml';
import { decodeText } from '../../platform/files/decoding';
import { show } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { formatBytes } from '../../platform/units';
import { fromBackyard } from './backyard';
import { DOWNLOAD_AGAIN, MAX_CARD_BYTES } from './inflate';
import { findTextChunk, type TextChunk, textOf } from './png';
import { DAMAGED_ARCHIVE, Zip } from './zip';

export { MAX_CARD_BYTES };
/** YAML is parsed far more slowly than JSON. */
const MAX_YAML_LENGTH = 1e6;

const OTHER_FORMATS: [RegExp, string][] = [
  [/^\xff\xd8\xff/, 'a JPEG image'],
  [/^RIFF.{4}WEBP/s, 'a WebP image'],
  [/^GIF8/, 'a GIF image'],
  [/^.{4}ftypavif/s, 'an AVIF image'],
];

/** The data in a card's file. Its content tells the format, since sites rename files freely. */
export async function unpack(bytes: Uint8Array): Promise<unknown> {
  if (bytes.length > MAX_CARD_BYTES) {
    throw new Refusal(`is over the limit of ${formatBytes(MAX_CARD_BYTES)}. Export it as JSON.`);
  }
  const start = String.fromCharCode(...bytes.subarray(0, 12));
  const isPng = start.startsWith('\x89PNG');
  const chunk = isPng && findTextChunk(bytes, ['ccv3', 'chara']);
  if (chunk) return parseJson(decode(await embeddedJson(chunk)));
  // An archive may follow a picture, as in RisuAI's JPEG cards.
  const zip = Zip.open(bytes);
  if (zip) return fromArchive(zip);
  if (/^PK\p{Cc}{2}/u.test(start)) throw new Refusal(DAMAGED_ARCHIVE);
  if (isPng) {
    throw new Refusal(
      'is a PNG with no character card in it. Image editors and chat apps strip the card, so ' +
        'use the original file.',
    );
  }
  const other = OTHER_FORMATS.find(([signature]) => signature.test(start));
  if (other) throw new Refusal(`is ${other[1]}. Export the card as PNG or JSON.`);
  const text = decode(bytes);
  return /^\s*[{[/]/.test(text) ? parseJson(text) : parseYaml(text);
}

function fromArchive(zip: Zip): Promise<unknown> {
  const charx = zip.folderOf('card.json');
  const folder = charx ?? zip.folderOf('manifest.json');
  if (folder === undefined) {
    throw new Refusal(
      'is an archive with no card.json (CHARX) or manifest.json (BYAF). Unpack it, and use a ' +
        'card from it.',
    );
  }
  const read = async (path: string): Promise<unknown> => {
    const bytes = await zip.read(folder + path);
    if (bytes) return parseJson(decode(bytes));
    throw new Refusal(`lacks ${show(path)}, which its manifest lists. ${DOWNLOAD_AGAIN}`);
  };
  return charx === undefined ? fromBackyard(read) : read('card.json');
}

async function embeddedJson(chunk: TextChunk): Promise<Uint8Array> {
  const bytes = await textOf(chunk);
  const text = new TextDecoder().decode(bytes);
  if (text.trimStart().startsWith('{')) return bytes;
  let binary: string;
  try {
    binary = atob(text);
  } catch {
    throw new Refusal(`has a ${chunk.keyword} chunk that is not valid base64. ${DOWNLOAD_AGAIN}`);
  }
  return new Uint8Array(binary.length).map((_, index) => binary.charCodeAt(index));
}

function decode(bytes: Uint8Array): string {
  const text = decodeText(bytes)?.replace(/^\uFEFF+/, '');
  if (text === undefined) {
    throw new Refusal('holds no JSON or YAML text. Export the card as PNG, or as JSON in UTF-8.');
  }
  if (!text.trim()) throw new Refusal(`is empty. ${DOWNLOAD_AGAIN}`);
  // A card that a chat model wrote comes in a Markdown fence.
  return /^\s*```\w*([^]*)```\s*$/.exec(text)?.[1] ?? text;
}

function parseYaml(text: string): unknown {
  if (text.length > MAX_YAML_LENGTH) {
    throw new Refusal(`is over the limit of ${formatBytes(MAX_YAML_LENGTH)} for YAML. Use JSON.`);
  }
  try {
    // Without numbers, so that a character named 007 keeps its name.
    const options = { schema: 'failsafe', logLevel: 'error' } as const;
    return parse(text.replace(/\r\n?/g, '\n'), { ...options, customTags: ['null', 'bool'] });
  } catch (error) {
    const line = error instanceof YAMLError && error.linePos?.[0].line;
    throw new Refusal(
      `has YAML that is broken${line ? ` at line ${line}` : ''}. Check its indentation, and quote ` +
        'any text that has a colon, or starts with * or {.',
    );
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The engine's message may quote the file, so only its position is passed on.
    const position = /at position (\d+)/.exec(String(error))?.[1];
    const place = position ? ` at line ${text.slice(0, +position).split('\n').length}` : '';
    throw new Refusal(
      `has JSON that is broken or cut short${place}. Check its quotes, commas and brackets, or ` +
        'export it again.',
    );
  }
}
