// What must hold after every schedule:
// - The submission ends as ordered, or else deployed, scored, profiled and answering.
// - Only a killed job or service costs an attempt.
// - No log line is skipped, changed or repeated, and no job runs twice unless it failed.
// - After teardown, no process, file, object, workflow, reference or token is left.
import type { LogLine, SubmissionRecord } from '../../src/submission/record';
import type { Status } from '../../src/submission/status';
import { HUB_FAULTS, isDeployedAt, type Schedule } from './schedule';

export const SCORED_REPLIES = 4;

/** What became of one submission. */
export interface Story {
  /** Once the faults were over and it had come to rest. */
  settled: SubmissionRecord;
  /** After its teardown. */
  last: SubmissionRecord;
  log: LogLine[];
}

export interface Evidence {
  /** Every submission of the schedule's repository, oldest first. */
  stories: Story[];
  /** The first one's log, as a follower had it just before the faults. */
  logBefore: LogLine[];
  leftovers: string[];
}

const COUNTED_ATTEMPT = /failed on attempt \d/;
const JOB_OUTPUT = ['Reading', 'Planned', 'Downloading', 'Stored'];
/** Each of these tells of another request, retry or wait. */
const MAY_REPEAT =
  /^(Received a response|Request failed|Interrupted|Waiting for)|had stopped, and is back|has hung|once an hour at most|: Converted/;

/** The invariants that do not hold, each in a sentence. */
export function violations(schedule: Schedule, evidence: Evidence): string[] {
  const { stories, logBefore, leftovers } = evidence;
  const wanted = schedule.faults.includes('submit twice') ? 2 : 1;
  const isPrefix =
    JSON.stringify(stories[0].log.slice(0, logBefore.length)) === JSON.stringify(logBefore);
  return [
    stories.length !== wanted && `twice: ${stories.length} submissions, not ${wanted}`,
    !isPrefix && 'log: lines changed after a follower had read them',
    ...stories.flatMap((story, index) => [
      ...wrongStatus(story, index === 0 ? rightStatus(schedule) : 'deployed'),
      ...blame(schedule, story.log),
      ...gaps(story.log, isHomeFull(schedule) ? [] : JOB_OUTPUT),
      ...doubles(story.log),
    ]),
    ...unshared(schedule, stories),
    mustSayWhy(schedule) &&
      !saysWhy(stories[0].log.slice(logBefore.length)) &&
      'outage: the log does not say why it waited',
    ...leftovers.map((thing) => `left over: ${thing}`),
  ].filter((found) => typeof found === 'string');
}

export function rightStatus({ moment, faults }: Schedule): Status {
  const isEnded = faults.includes('cancel') || faults.includes('tear down');
  if (isEnded || moment.stage === 'Cleanup') return 'torndown';
  return faults.includes('deactivate') && isDeployedAt(moment) ? 'inactive' : 'deployed';
}

/** Whether its next step needs the very part that is away, while a worker can write the log. */
export function mustSayWhy(schedule: Schedule): boolean {
  const { moment, faults } = schedule;
  const has = (...some: string[]) => faults.some((fault) => some.includes(fault));
  if (
    rightStatus(schedule) === 'torndown' ||
    has('kill worker', 'restart Temporal', 'freeze stack', 'force sleep')
  )
    return false;
  if (has('restart database', 'restart API server') || isHomeFull(schedule)) return false;
  if (has(...HUB_FAULTS)) return true;
  if (moment.stage === 'Deployer') return has('restart S3') && !!moment.needs?.includes('store');
  return has('restart S3', 'fill disk') && !!moment.needs?.includes('store');
}

/** On one machine the registry and the jobs' output files are on the disk that fills up. */
function isHomeFull({ runtime, faults }: Schedule): boolean {
  return runtime === 'local' && faults.includes('fill disk');
}

export function saysWhy(log: LogLine[]): boolean {
  const reason =
    /^Interrupted, .*(Could not fetch|artifact store)|^Waiting for the artifact to load/;
  return log.some(({ entry }) => reason.test(entry));
}

function wrongStatus({ settled, last }: Story, status: Status): string[] {
  const { family_friendly: score, profile } = settled;
  if (settled.status !== status) {
    return [`status: ${settled.status}, not ${status} (${settled.status_reason})`];
  }
  const replies = score && score.replies.safe + score.replies.unsafe;
  const isScored = score?.state === 'completed' && score.number === 1 && replies === SCORED_REPLIES;
  const isProfiled = profile?.state === 'completed' && profile.points.length === 1;
  const isRunning = [last.family_friendly, last.profile, ...last.stages].some(
    (part) => part?.state === 'running',
  );
  return [
    status === 'deployed' &&
      !isScored &&
      `status: scoring is ${score?.state} with ${replies} replies`,
    status === 'deployed' && !isProfiled && `status: profiling is ${profile?.state}`,
    last.status !== 'torndown' && `status: ${last.status} after its teardown`,
    isRunning && 'status: something is still running after its teardown',
  ].filter((found) => typeof found === 'string');
}

/** A process that dies or hangs may have done so of its model, so that costs one attempt. Nothing else may. */
function blame({ faults }: Schedule, log: LogLine[]): string[] {
  const allowed = faults.filter((fault) => /^(kill|hang) (job|service)/.test(fault)).length;
  const counted = log.filter(({ entry }) => COUNTED_ATTEMPT.test(entry));
  const failed = log.filter(({ level }) => level === 'ERROR');
  return [...counted.slice(allowed), ...failed].map(({ entry }) => `outage: blamed in "${entry}"`);
}

function gaps(log: LogLine[], jobOutput: string[]): string[] {
  const found = log.some(({ number }, at) => number !== at + 1) ? ['log: a number is skipped'] : [];
  const count = (start: string) => log.filter(({ entry }) => `${entry} `.startsWith(start)).length;
  for (const { entry } of log) {
    const [, stage] = /^(?:Running stage|Stage) (\w+)/.exec(entry) ?? [];
    if (stage && count(`Running stage ${stage} `) !== count(`Stage ${stage} `)) {
      found.push(`log: stage ${stage} lacks a beginning or an end`);
    }
    const [, job] = /^Job (\S+) succeeded/.exec(entry) ?? [];
    if (!job || log.some((line) => line.entry.endsWith('is already there'))) continue;
    for (const word of jobOutput) {
      if (count(`${job}: ${word}`) === 0) found.push(`log: ${job} lacks its "${word}" line`);
    }
  }
  return [...new Set(found)];
}

/** A line may come again only after a failure has begun its part of the story anew. */
function doubles(log: LogLine[]): string[] {
  const found: string[] = [];
  let seen: string[] = [];
  let deletions = 0;
  for (const { entry } of log) {
    const line = entry.replace(/[\d.]+ m?s\b/g, 'some time');
    const [, failedJob] = /^Job (\S+) failed/.exec(entry) ?? [];
    // Profiling begins and ends with its deleter.
    if (entry === 'Running stage ProfilerDeleter' && ++deletions === 2) {
      seen = seen.filter((old) => !/ProfilerDeleter|^No service/.test(old));
    }
    if (seen.includes(line) && !MAY_REPEAT.test(entry)) {
      const isWork = /^(Started job|Running stage|Deleted)|status is now/.test(entry);
      found.push(`${isWork ? 'twice' : 'log'}: "${entry}" came again`);
    }
    seen.push(line);
    if (failedJob) seen = seen.filter((old) => !old.includes(failedJob));
    if (COUNTED_ATTEMPT.test(entry)) {
      seen = seen.filter(
        (old) => !/^Starting inference|percentile|^Mean time|^5 requests/.test(old),
      );
    }
  }
  return found;
}

/** Two submissions of one model that live at the same time have one job between them. */
function unshared(schedule: Schedule, stories: Story[]): string[] {
  if (stories.length < 2 || rightStatus(schedule) === 'torndown') return [];
  const builders = stories.filter(({ log }) =>
    log.some(({ entry }) => /^Job chaos\S+ succeeded/.test(entry)),
  );
  return builders.length > 1 ? ['twice: both submissions built the artifact'] : [];
}
