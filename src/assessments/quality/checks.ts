// The author's own checks: what one is, and whether a reply passes it.
import { Worker } from 'node:worker_threads';
import { z } from 'zod';
import { isJson } from '../../platform/input/json';
import { startTimer } from '../../platform/clock';
import { show } from '../../platform/input/problems';
import {
  addProblem,
  flag,
  mapping,
  shownAs,
  stoppingEarly,
  text,
} from '../../platform/input/schema';
import { describeError } from '../../platform/refusal';

export const MAX_CHECKS = 200;
export const MAX_CHECK_TEXT = 10_000;
export const MAX_PATTERN = 1000;
export const MAX_PHRASES = 20;
export const PATTERN_SECONDS = 1;

export const storedCheckSchema = z.object({
  prompt: z.string(),
  system: z.string().optional(),
  contains: z.array(z.string()).optional(),
  not_contains: z.array(z.string()).optional(),
  matches: z.string().optional(),
  equals: z.string().optional(),
  is_json: z.boolean().optional(),
});
export type Check = z.infer<typeof storedCheckSchema>;

/** A prompt, and at least one thing that the reply must do. Letter case counts. */
export interface CheckInput extends Omit<Check, 'contains' | 'not_contains'> {
  contains?: string | string[];
  not_contains?: string | string[];
}

export const EXPECTATIONS = ['contains', 'not_contains', 'matches', 'equals', 'is_json'] as const;

/** Keys and columns for the author's own use. Any other that is unknown may be a mistyped expectation. */
export const REMARK = /^(id|name|description|(note|remark|comment)s?)$/;

const OTHER_NAMES: Record<string, string[]> = {
  not_contains: ['doesnotcontain', 'excludes'],
  matches: ['regex', 'pattern'],
  equals: ['expected', 'answer'],
  is_json: ['json', 'validjson'],
};

/** YAML reads `equals: 4` as a number. */
const words = (maxLength: number): z.ZodType<string> =>
  z.preprocess(
    (value) => (typeof value === 'number' || typeof value === 'boolean' ? `${value}` : value),
    text(maxLength).regex(/\S/, { error: 'must not be empty' }),
  );

const phrases = shownAs(z.union([z.string(), z.array(z.string())]))
  .transform((value): unknown => (Array.isArray(value) ? value : [value]))
  .pipe(
    stoppingEarly(
      z
        .array(words(MAX_CHECK_TEXT))
        .min(1, { error: 'must have one' })
        .max(MAX_PHRASES, { error: `must have at most ${MAX_PHRASES}` }),
    ),
  );

const pattern = words(MAX_PATTERN).superRefine((source, context) => {
  try {
    compile(source);
  } catch (error) {
    const why = describeError(error).replace(/^.*: /s, '');
    addProblem(context, `is not a JavaScript regular expression: ${why}.`);
  }
});

export const checkSchema: z.ZodType<Check> = mapping(
  {
    prompt: words(MAX_CHECK_TEXT),
    system: words(MAX_CHECK_TEXT).optional(),
    contains: phrases.optional(),
    not_contains: phrases.optional(),
    matches: pattern.optional(),
    equals: words(MAX_CHECK_TEXT).optional(),
    is_json: flag().optional(),
  },
  (key) => {
    if (REMARK.test(key)) return null;
    const meant = Object.keys(OTHER_NAMES).find((name) => OTHER_NAMES[name]!.includes(key));
    return meant && `is not a known key. Did you mean ${meant}?`;
  },
).superRefine((check, context) => {
  if (EXPECTATIONS.some((name) => check[name])) return;
  addProblem(context, `expects nothing. Give it one of: ${EXPECTATIONS.join(', ')}.`);
});

/** Flags go first, as in other languages: `(?i)paris`. */
function compile(source: string): RegExp {
  const [opening = '', flags = ''] = /^\(\?([ims]+)\)/.exec(source) ?? [];
  // Unicode mode refuses common escapes such as `\-`, so it is on only where it is needed.
  const needsUnicode = /\\[pPu]\{|[\u{10000}-\u{10FFFF}]/u.test(source);
  return new RegExp(source.slice(opening.length), flags + (needsUnicode ? 'u' : ''));
}

/** What the reply fails to do. White space around it does not count. */
export async function failuresOf(check: Check, given: string): Promise<string[]> {
  const plain = (value: string): string => value.normalize('NFC');
  const reply = plain(given).trim();
  const { contains = [], not_contains = [], matches, equals } = check;
  const failures = [
    ...contains.map((one) => !reply.includes(plain(one)) && `does not contain ${show(one)}`),
    ...not_contains.map((one) => reply.includes(plain(one)) && `contains ${show(one)}`),
    matches !== undefined && (await whyNoMatch(plain(matches), reply)),
    equals !== undefined && reply !== plain(equals).trim() && `does not equal ${show(equals)}`,
    check.is_json && !isJson(reply) && 'is not valid JSON',
  ];
  return failures.filter((failure) => typeof failure === 'string');
}

const MATCHER = `
  const { parentPort, workerData: { pattern, reply } } = require('node:worker_threads');
  parentPort.postMessage('begun');
  let found = 'stuck';
  try { found = pattern.test(reply); } catch {}
  parentPort.postMessage(found);`;

/** A pattern can take years, so it runs on a thread that can be ended. */
async function whyNoMatch(source: string, reply: string): Promise<string | undefined> {
  const thread = new Worker(MATCHER, {
    eval: true,
    workerData: { pattern: compile(source), reply },
  });
  let timer: ReturnType<typeof startTimer> | undefined;
  const found = await new Promise((resolve, reject) => {
    thread.on('error', reject).on('message', (message) => {
      if (message !== 'begun') return resolve(message);
      timer = startTimer(PATTERN_SECONDS * 1000, () => resolve('stuck'));
    });
  }).finally(() => (timer?.cancel(), thread.terminate()));
  if (found === 'stuck') {
    return `could not be matched with ${show(source)} in ${PATTERN_SECONDS} s. Simplify the pattern`;
  }
  return found ? undefined : `does not match ${show(source)}`;
}
