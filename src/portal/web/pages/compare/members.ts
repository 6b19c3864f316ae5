import {
  compare,
  isComparable,
  MAX_COMPARED,
  type Side,
  withoutRepeats,
} from '../../../../submission/comparison';
import type { SubmissionRecord } from '../../../../submission/record';
import { MAX_PAGE_SIZE } from '../../../../submission/search';
import { client, RequestError } from '../../client';

export interface Members {
  records: SubmissionRecord[];
  sides: Side[];
  /** The names in the URL that are aliases. */
  aliases: { name: string; target: string }[];
  /** The names in the URL that are neither an id nor an alias. */
  unknown: string[];
}

/** The portal's answers to a name that is malformed, unknown or too long. */
const NOT_FOUND = [400, 404, 414];

/** The submissions that the URL names, then those with its label, oldest first. */
export async function loadMembers(address: URLSearchParams, signal: AbortSignal): Promise<Members> {
  const ids = address.getAll('id').flatMap((id) => id.trim() || []);
  const label = address.get('label')?.trim() ?? '';
  const labelled = label ? await withLabel(label, signal) : [];
  const all = [...new Set([...ids, ...labelled.map(({ submission_id }) => submission_id)])];
  if (all.length > MAX_COMPARED) {
    throw new RequestError(`A comparison takes at most ${MAX_COMPARED}. Tick fewer in the list.`);
  }
  const found = await Promise.all(
    all.map(async (id) => labelled.find((one) => one.submission_id === id) ?? find(id, signal)),
  );
  const records = withoutRepeats(found.filter((record) => record !== undefined));
  const standings = await client.ratings(ids.length > 0 ? '' : label, signal);
  return {
    records,
    sides: compare(records, standings),
    aliases: all.flatMap((name, at) => {
      const target = found[at]?.submission_id ?? name;
      return target === name ? [] : { name, target };
    }),
    unknown: all.filter((_, at) => !found[at]),
  };
}

async function find(name: string, signal: AbortSignal): Promise<SubmissionRecord | undefined> {
  // In a path, these would lead to another route.
  if (name === '.' || name === '..') return undefined;
  try {
    return await client.get(name, signal);
  } catch (error) {
    if (error instanceof RequestError && NOT_FOUND.includes(error.status)) return undefined;
    throw error;
  }
}

async function withLabel(label: string, signal: AbortSignal): Promise<SubmissionRecord[]> {
  const found: SubmissionRecord[] = [];
  for (let offset = 0; ; offset += MAX_PAGE_SIZE) {
    const query = new URLSearchParams({ label, offset: `${offset}`, limit: `${MAX_PAGE_SIZE}` });
    const { records, total } = await client.search(query, signal);
    found.push(...records.filter(isComparable));
    if (offset + MAX_PAGE_SIZE >= total || found.length > MAX_COMPARED) return found.reverse();
  }
}
