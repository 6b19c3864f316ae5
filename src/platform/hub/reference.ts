import { Refusal } from '../refusal';

export const MAX_LENGTH = 1024;
const NAME = /^\w([\w.-]{0,94}\w)?$/;
const REVISION = /^\w[\w./+-]{0,199}$/;
const HUB_ADDRESS = /^(https?:\/\/)?(www\.)?(huggingface\.co|hf\.co)(\/|$)/i;
const NOT_MODELS = ['datasets', 'spaces', 'collections', 'papers'];
const REVISION_PAGES = ['tree', 'blob', 'resolve', 'raw', 'commit', 'commits'];

/** Which of a repository's models is meant. */
export interface Part {
  subfolder?: string;
  /** A GGUF file, within the subfolder if there is one. */
  file?: string;
}

export interface RepoReference extends Part {
  repo: string;
  revision?: string;
}

export interface ModelReference extends RepoReference {
  /** For an adapter: its base, in place of the one that its config names. */
  base?: string;
}

/** The names that transformers and PEFT give to weights. */
const USUAL_WEIGHTS = /^(adapter_model|model(-\d+-of-\d+)?)\.safetensors$/;
const OTHER_PAGES = ['discussions', 'settings', ...REVISION_PAGES];
const FILE_PAGES = ['blob', 'resolve', 'raw'];

export const MAX_NAME_LENGTH = 512;
const SEGMENT = /^[\p{L}\p{N}_][\p{L}\p{N}_.+=,@()[\] -]*$/u;
const PART = /-(\d{5})-of-(\d{5})(\.gguf)$/i;

/** Folders are always named by absolute paths, which no repository's name can be. */
export function isFolder(repo: string): boolean {
  return /^(\/|[a-z]:[\\/])/i.test(repo);
}

/** Reads `owner/name`, `owner/name@revision`, the address of a model's page, or a folder. */
export function parseRepo(text: string): RepoReference {
  if (text.length > MAX_LENGTH) refuse(text, `is longer than ${MAX_LENGTH} characters`);
  const trimmed = text.replace(/[\u200b-\u200d\u2060]/g, '').trim();
  if (/\p{Cc}/u.test(trimmed)) refuse(text, 'has a line break or control character in it');
  if (isFolder(trimmed)) return { repo: trimmed };
  if (trimmed === '') refuse(text, 'is empty');

  const { repo, revision, subfolder, file } = HUB_ADDRESS.test(trimmed)
    ? fromAddress(trimmed)
    : fromName(trimmed);
  const names = repo.split('/');
  if (names.length > 2 || !names.every((name) => NAME.test(name) && !name.includes('..'))) {
    refuse(text, "is not a repository's name");
  }
  if (revision === undefined) return { repo };
  if (!isRevision(revision)) refuse(text, 'does not end in a branch, tag or commit');
  if (subfolder && !isPlainPath(subfolder)) refuse(text, "does not end in a folder's plain name");
  if (file === undefined) return { repo, revision, ...(subfolder && { subfolder }) };
  if (!isGgufName(file)) refuse(text, "does not end in a GGUF file's plain name");
  return { repo, revision, file };
}

/** Text that `parseRepo` reads back, for a reference without a file. */
export function spellRepo({ repo, revision, subfolder }: RepoReference): string {
  if (!subfolder) return revision ? `${repo}@${revision}` : repo;
  const path = [revision ?? 'main', ...subfolder.split('/')].map(encodeURIComponent).join('/');
  return `huggingface.co/${repo}/tree/${path}`;
}

export function isRevision(text: string): boolean {
  return REVISION.test(text) && !text.includes('..');
}

function fromName(text: string): RepoReference {
  if (text.includes('://')) refuse(text, 'is not an address on huggingface.co');
  const [name = '', ...revision] = text.replace(/ ?([/@]) ?/g, '$1').split('@');
  return {
    repo: name.replace(/\/$/, ''),
    revision: revision.length > 0 ? revision.join('@') : undefined,
  };
}

function fromAddress(address: string): RepoReference {
  const path = address.replace(HUB_ADDRESS, '').replace(/[?#].*/, '');
  const parts = path.split('/').filter((part) => part !== '');
  if (NOT_MODELS.includes(parts[0] ?? '')) refuse(address, "is not a model's page");
  // A legacy name has no owner, so its pages begin one part earlier.
  const page = [2, 1].find((at) => REVISION_PAGES.includes(parts[at] ?? '') && parts[at + 1]);
  const name = parts.slice(0, page ?? 2).join('/');
  if (page === undefined) {
    if (parts[2] && !OTHER_PAGES.includes(parts[2]))
      refuse(address, "goes on after the repository's name, and a subfolder's has /tree/main/");
    return fromName(name.replace(/\.git$/, ''));
  }
  const fileAt = page + (parts[page + 1] === 'refs' ? 4 : 2);
  const revision = unescape(parts.slice(page + 1, fileAt).join('/'));
  const inside = parts.slice(fileAt).map(unescape);
  const last = inside.at(-1) ?? '';
  if (/\.gguf$/i.test(last)) return { repo: name, revision, file: inside.join('/') };
  if (/\.(safetensors|bin|pt|pth)$/i.test(last) && !USUAL_WEIGHTS.test(last)) {
    refuse(address, 'names weights that Paddock would not read: it takes model.safetensors');
  }
  // The page of a model's file stands for the folder that it is in.
  const isFile = FILE_PAGES.includes(parts[page]!) || /\.(json|md|safetensors)$/.test(last);
  return { repo: name, revision, subfolder: (isFile ? inside.slice(0, -1) : inside).join('/') };
}

function unescape(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

function refuse(text: string, problem: string): never {
  const shown = JSON.stringify(text.length > 120 ? `${text.slice(0, 120)}…` : text);
  throw new Refusal(
    `model_repo ${shown} ${problem}. Give owner/name, such as distilbert/distilgpt2, ` +
      "optionally with @revision, or the address of the model's page.",
  );
}

export interface Repos {
  model_repo: string;
  base_model?: string | null;
  reward_repo?: string | null;
}

export function fieldWithFolder(repos: Repos): keyof Repos | undefined {
  return (['model_repo', 'base_model', 'reward_repo'] as const).find((field) =>
    isFolder(repos[field] ?? ''),
  );
}

/** A path within a repository, which cannot lead out of it. */
export function isPlainPath(name: string): boolean {
  return name.length <= MAX_NAME_LENGTH && name.split('/').every((part) => SEGMENT.test(part));
}

export function isGgufName(name: string): boolean {
  return /\.gguf$/i.test(name) && isPlainPath(name);
}

export function countParts(name: string): number {
  return Number(PART.exec(name)?.[2] ?? 1) || 1;
}

/** The name of a split model's part, counted from 1. A whole file is its own only part. */
export function partName(name: string, part: number): string {
  return name.replace(PART, `-${String(part).padStart(5, '0')}-of-$2$3`);
}
