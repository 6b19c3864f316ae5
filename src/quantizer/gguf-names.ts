import { isGgufName, partName } from '../platform/hub/reference';
import type { Quantization } from './model';

/** Projectors for images, draft models and bare vocabularies are GGUF files too, and no models. */
const SIDE_FILE = /mmproj|^(mtp|eagle3|dflash|dspark|ggml-vocab)[._-]/i;
/**
 * Words for side files, which whole models also have in their names: one called "MTP" may merely
 * include its draft layers. The header of the chosen file settles it.
 */
const SIDE_WORD =
  /(?<![a-z])(mmproj|projector|vocoder|mtp|eagle3?|dflash|dspark|draft(er)?|assistant|lora|adapters?|control[_-]?vectors?)(?![a-z])/g;
/** What publishers put beside the type, and which does not make another model. */
const RECIPE_WORD = /(?<![a-z0-9])(ud|i1|imat|imatrix|moe|xl|\d_\d)(?![a-z0-9])/g;
const TYPE =
  /(?<![a-z0-9])(?:[it]?q\d(?:_(?:[01k]|x{0,2}[sml]|nl))*|bf16|fp?16|fp?32|mxfp4)(?![a-z0-9])/g;

/** Roughly from the most bits a weight to the fewest. */
const BY_SIZE = (
  'f32 bf16 f16 q8_0 q6_k q5_k_m q5_k_s q5_1 q5_0 q4_k_m q4_k_s q4_1 q4_0 iq4_nl iq4_xs ' +
  'q3_k_l q3_k_m iq3_m q3_k_s iq3_s iq3_xs iq3_xxs q2_k'
).split(' ');

/** The models among a repository's files, each by its first part. */
export function modelsAmong(names: string[]): string[] {
  const candidates = candidatesAmong(names);
  const doubts = (name: string): number => new Set(name.toLowerCase().match(SIDE_WORD)).size;
  const fewest = candidates.reduce((least, name) => Math.min(least, doubts(name)), Infinity);
  return candidates.filter((name) => doubts(name) === fewest);
}

/** Tells of files that are more than another type of the chosen one, and so may have been meant. */
export function notesOnOtherFiles(names: string[], chosen: string): string[] {
  const others = candidatesAmong(names).filter((name) => stemOf(name) !== stemOf(chosen));
  if (others.length === 0) return [];
  const more = others.length > 1 ? ` and ${others.length - 1} more` : '';
  return [
    `Only ${chosen} is served. Beside it are other models or adapters: ${others[0]}${more}. ` +
      'To serve another model, name it in model_file.',
  ];
}

function candidatesAmong(names: string[]): string[] {
  const models = names.filter((name) => isGgufName(name) && !isSideFile(name));
  return [...new Set(models.map((name) => partName(name, 1)))];
}

/** A path without what differs between the types of one model. A folder may repeat the name. */
function stemOf(name: string): string {
  const words = name
    .toLowerCase()
    .replace(/(-\d{5}-of-\d{5})?\.gguf$/, '')
    .replace(TYPE, '')
    .replace(RECIPE_WORD, '');
  const segments = words.split('/').map((segment) => segment.replace(/[\s._-]/g, ''));
  return [...new Set(segments)].join('');
}

/** The file of the wanted type, or else of the nearest. Between equals, the plainest name wins. */
export function chooseModel(models: string[], wanted: Quantization): string | undefined {
  const distance = (name: string): number => {
    const place = BY_SIZE.indexOf(typeInName(name) ?? '');
    const steps = place - BY_SIZE.indexOf(wanted);
    // A step up can double the memory that the submitter counted on, so a step down goes first.
    return place < 0 ? 2 * BY_SIZE.length : steps < 0 ? 0.5 - steps : steps;
  };
  return models.toSorted(
    (a, b) => distance(a) - distance(b) || a.length - b.length || (a < b ? -1 : 1),
  )[0];
}

/** For `auto`: q8_0, as for a conversion, and then the larger before the smaller. */
export function bestFirst<File extends { name: string; bytes: number }>(files: File[]): File[] {
  const rank = ({ name }: File): number => {
    const type = typeInName(name);
    return type === 'q8_0' ? 0 : type === 'f32' ? 2 : 1;
  };
  return files.toSorted(
    (a, b) => rank(a) - rank(b) || b.bytes - a.bytes || (a.name < b.name ? -1 : 1),
  );
}

function typeInName(name: string): string | undefined {
  return name.toLowerCase().match(TYPE)?.at(-1)?.replace(/^fp/, 'f');
}

function isSideFile(name: string): boolean {
  const base = name.slice(name.lastIndexOf('/') + 1);
  // Some publishers put "imatrix" after the type, in the name of a model that was made with one.
  return SIDE_FILE.test(base) || (/imatrix/i.test(base) && !/q\d/.test(typeInName(name) ?? ''));
}
