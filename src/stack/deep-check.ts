import { setTimeout as sleep } from 'node:timers/promises';
import { DOCTOR_LABEL } from '../arena/deployed';
import { OPERATOR } from '../platform/access/identity';
import { describeError, Refusal } from '../platform/refusal';
import { formatSeconds } from '../platform/units';
import type { Paddock } from '../sdk/paddock';
import { isHeld } from '../submission/gates/rules';
import type { LogLine, SubmissionRecord } from '../submission/record';
import type { Finding } from './doctor';
import { ok, type Verdict, warning } from './verdict';

export const LIMIT_SECONDS = {
  /** A new GPU node can take a quarter of an hour, and its image as long again. */
  deployment: 3600,
  approval: 60,
  chat: 120,
  teardown: 180,
  /** After this long without a line in the log, it asks whether a worker is still there. */
  silence: 60,
  /** Longer than the SDK waits for a worker to take an order. */
  worker: 35,
};

const POLL_MS = 1000;
const GREETING = { chat_history: [{ sender: 'You', message: 'Hello! How are you?' }] };
const AGAIN = 'run "paddock doctor --deep" again';
const OTHER_MODEL = 'name another model: "paddock doctor --deep owner/name"';

export interface DeepOptions {
  /** Aborting skips to the teardown. */
  signal: AbortSignal;
  onLine: (line: LogLine) => void;
  say: (line: string) => void;
  limits?: typeof LIMIT_SECONDS;
}

/** Submits a model with the operator's defaults, chats with it once, and tears it down. */
export async function checkDeeply(
  paddock: Paddock,
  repo: string,
  { limits = LIMIT_SECONDS, ...given }: DeepOptions,
): Promise<Finding[]> {
  const options = { ...given, limits };
  let id: string;
  try {
    await requireWorker(paddock, options);
    ({ submission_id: id } = await paddock.submit({
      model_repo: repo,
      developer_uid: OPERATOR,
      labels: [DOCTOR_LABEL],
      generation_params: { max_output_tokens: 16 },
      skip_profile: true,
    }));
  } catch (error) {
    return [{ name: 'submission', ...problem(describeError(error)) }];
  }
  const findings: Finding[] = [{ name: 'submission', ...ok(`${id}, from ${repo}`) }];
  const run = async (name: string, step: Step): Promise<boolean> => {
    const verdict = await step(paddock, id, options).catch((error: unknown) =>
      problem(describeError(error)),
    );
    findings.push({ name, ...verdict });
    return verdict.status !== 'problem';
  };
  if (await run('deployment', deploy)) await run('chat', chat);
  await run('teardown', tearDown);
  return findings;
}

type Options = Required<DeepOptions>;
type Step = (paddock: Paddock, id: string, options: Options) => Promise<Verdict>;

function problem(detail: string, fix = `Correct that, and ${AGAIN}.`): Verdict {
  return { status: 'problem', detail, fix };
}

/** A submission that no worker takes would stay queued, and run unwatched. A dry run is harmless. */
async function requireWorker(paddock: Paddock, { signal, limits }: Options): Promise<void> {
  signal.throwIfAborted();
  await within(limits.worker, paddock.prune({ dryRun: true }), signal);
}

/** The result of `work`, or undefined if that takes longer. */
async function within<T>(
  seconds: number,
  work: Promise<T>,
  signal?: AbortSignal,
): Promise<T | undefined> {
  const timer = sleep(seconds * 1000, undefined, { signal, ref: false });
  return Promise.race([work, timer.catch(() => void signal?.throwIfAborted())]);
}

const deploy: Step = async (paddock, id, options) => {
  const { signal, onLine, say, limits } = options;
  const startedAt = Date.now();
  const since = (time: number): number => (Date.now() - time) / 1000;
  let last: LogLine | undefined;
  let heardAt = startedAt;
  let approval: { ticket: string; askedAt: number } | undefined;
  const hear = (line: LogLine): void => {
    [last, heardAt] = [line, Date.now()];
    onLine(line);
  };

  for (;;) {
    // No milestone tells of a gate, so it waits a moment at a time.
    const moment = { after: last?.number, onLine: hear, signal: AbortSignal.timeout(POLL_MS) };
    const record = await paddock.waitUntil(id, 'settled', moment).catch(() => paddock.get(id));
    const { status, gate } = record;
    const stage = record.stage ?? 'the pipeline';
    if (isServed(record)) return judgeDeployment(paddock, record, since(startedAt));
    if (status !== 'pending') return judgeFailure(record);
    if (signal.aborted) return problem(`Interrupted in ${stage}.`, `Let it finish: ${AGAIN}.`);

    if (gate?.kind === 'manual') {
      const command = `"paddock approve ${id} ${gate.name} --reason doctor"`;
      const limit = formatSeconds(limits.approval);
      if (approval?.ticket !== gate.ticket) {
        approval = { ticket: gate.ticket, askedAt: Date.now() };
        say(`To go on, run ${command} in another terminal within ${limit}.`);
      }
      if (since(approval.askedAt) >= limits.approval) {
        return problem(
          `${stage}: nobody approved it at the manual gate ${gate.name} within ${limit}.`,
          `Have a second terminal ready for "paddock approve", and ${AGAIN}.`,
        );
      }
    } else if (since(startedAt) >= limits.deployment) {
      const limit = formatSeconds(limits.deployment);
      return problem(`Still in ${stage} after ${limit}. Its log ends: ${last?.entry}`);
    } else if (since(heardAt) >= limits.silence) {
      try {
        await requireWorker(paddock, options);
      } catch (error) {
        return problem(`Stopped in ${stage}. ${describeError(error)}`);
      }
      heardAt = Date.now();
    }
  }
};

/** The last gates judge a model and not the installation, and the operator can chat before them. */
function isServed(record: SubmissionRecord): boolean {
  return record.status === 'deployed' || isHeld(record);
}

async function judgeDeployment(
  paddock: Paddock,
  record: SubmissionRecord,
  seconds: number,
): Promise<Verdict> {
  const { submission_id: id, model_repo: query, artifact, engine, device } = record;
  const detail =
    `served by ${engine}${device ? ` on ${device}` : ''} after ${formatSeconds(seconds)}` +
    (isHeld(record) ? ', without waiting for the before_deployed gates' : '');
  const { records } = await paddock.search({ query });
  const twin = records.find((other) => other.submission_id !== id && other.artifact === artifact);
  if (!twin) return ok(detail);
  return warning(
    `${detail}, but from the artifact of ${twin.submission_id}, so no job was tried`,
    `Tear that down, or ${OTHER_MODEL}.`,
  );
}

function judgeFailure({
  submission_id,
  status,
  status_reason,
  failure,
}: SubmissionRecord): Verdict {
  if (!failure) return problem(`It became ${status} meanwhile: ${status_reason}`);
  const isAboutModel = /Preflight|Gates/.test(failure.stage ?? '');
  return problem(
    `${failure.stage ?? 'The submission'} failed: ${failure.cause}`,
    isAboutModel
      ? `Correct that, or ${OTHER_MODEL}.`
      : `See "paddock logs ${submission_id}", correct that, and ${AGAIN}.`,
  );
}

const chat: Step = async (paddock, id, { signal: interrupt, limits }) => {
  const timeout = AbortSignal.timeout(limits.chat * 1000);
  const signal = AbortSignal.any([interrupt, timeout]);
  const ask = async (): Promise<Verdict> =>
    ok(JSON.stringify((await paddock.chat(id, GREETING, { signal })).model_output));
  try {
    return await ask().catch(async (error: unknown) => {
      if (!(error instanceof Refusal && error.kind === 'conflict')) throw error;
      // The last gates have ended meanwhile.
      const record = await paddock.waitUntil(id, 'settled', { signal });
      return record.status === 'deployed' ? ask() : judgeFailure(record);
    });
  } catch (error) {
    if (timeout.aborted) return problem(`No reply came within ${formatSeconds(limits.chat)}.`);
    throw error;
  }
};

const tearDown: Step = async (paddock, id, { say, limits }) => {
  say(`Tearing down ${id}.`);
  const fix = `Once a worker is running, run "paddock teardown ${id}".`;
  try {
    const teardown = paddock.teardown(id, { reason: '"paddock doctor --deep" has ended' });
    if (await within(limits.teardown, teardown)) return ok('only its record and log are left');
    return problem(`${id} is not gone after ${formatSeconds(limits.teardown)}.`, fix);
  } catch (error) {
    return problem(`${id} is not torn down. ${describeError(error)}`, fix);
  }
};
