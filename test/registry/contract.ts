import { createHash } from 'node:crypto';
import { sql } from 'kysely';
import type { ScoredReply } from '../../src/assessments/family-friendly/evaluations';
import type { ReplyVerdict } from '../../src/assessments/family-friendly/score';
import type { Holder } from '../../src/capacity/holders';
import { submissionLimits } from '../../src/chat/generation-input';
import { loadConfig } from '../../src/config';
import { Refusal } from '../../src/platform/refusal';
import type { ServiceSpec } from '../../src/platform/runtime/server';
import { openRegistry, type Registry } from '../../src/registry';
import { parseSubmission } from '../../src/submission/input';
import type { Status } from '../../src/submission/status';
import { describeAliasRegistry } from './alias-contract';
import { describeArenaRegistry } from './arena-contract';
import { describePortalRegistry } from './portal-contract';
import { describeQueue } from './queue-contract';
import { describeResidencies } from './residency-contract';
import { describeServiceBlame } from './services-contract';

const ID = 'acme-tiny_v1';
const RUN = {
  seed: 7,
  target: 4,
  threshold: 0.8,
  precision: null,
  conversations: { name: 'default', size: 3, digest: 'a' },
  judge: { name: 'test', recall: 1, false_positive_rate: 0 },
};
const SPEC: ServiceSpec = {
  engine: 'llama.cpp',
  purpose: 'chat',
  artifact: 'weights',
  slots: 1,
  context: 512,
  memory_bytes: 3e9,
};

const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index + 1);
const execution = (chain: string) => ({ workflow_id: `workflow-${chain}`, chain });
const holder = (submission_id: string): Holder => ({ submission_id, role: 'model' });
const wanted = (name: string) => ({ key: 'same', name, spec: SPEC });

function register(registry: Registry, chain: string, model_repo = 'acme/tiny'): Promise<string> {
  const input = parseSubmission({ model_repo }, submissionLimits(loadConfig({})));
  return registry.submissions.register(input, execution(chain));
}

function reply(position: number, verdict: ReplyVerdict): ScoredReply {
  const conversation = { memory: '', prompt: '', bot_name: 'B', user_name: 'U', chat_history: [] };
  return { position, verdict, unsafe_probability: null, detail: { conversation } };
}

/** `freshSettings` gives the environment of a registry that holds nothing yet. */
export function describeRegistry(
  name: string,
  freshSettings: () => Promise<Record<string, string>>,
): void {
  describePortalRegistry(name, freshSettings);
  describeAliasRegistry(name, freshSettings);
  describeArenaRegistry(name, freshSettings);
  describe(`the ${name} registry`, () => {
    let env: Record<string, string>;
    let first: Registry;
    let second: Registry;
    const open = (): Promise<Registry> => openRegistry(loadConfig(env));
    const either = (index: number): Registry => (index % 2 ? first : second);
    const entries = async () => (await second.log.read(ID)).map(({ entry }) => entry);

    beforeEach(async () => {
      env = await freshSettings();
      [first, second] = await Promise.all([open(), open()]);
    });
    afterEach(() => Promise.all([first.close(), second.close()]));

    describeQueue(() => [first, second]);
    describeResidencies(() => [first, second]);
    describeServiceBlame(() => [first, second]);

    describe('as a whole', () => {
      it('keeps its data, its identity and its service keys when it is opened again', async () => {
        await register(first, 'a');
        const [installation, key] = [first.installation, first.serviceKey('one')];
        expect(second.installation).toBe(installation);
        await Promise.all([first.close(), second.close()]);
        first = await open();
        expect((await first.records.get(ID)).status).toBe('pending');
        expect([first.installation, first.serviceKey('one')]).toEqual([installation, key]);
        expect(first.serviceKey('two')).not.toBe(key);
      });

      it('summarizes submissions oldest first, and none as an empty list', async () => {
        const ids = [await register(first, 'a', 'zebra/tiny'), await register(first, 'b')];
        const records = await Promise.all(ids.map((id) => first.records.get(id)));
        const same = { developer_uid: 'operator', status: 'pending' };
        expect(await second.records.summaries(same)).toEqual(
          records.map(({ submission_id, timestamp }) => ({ submission_id, timestamp, ...same })),
        );
        expect(await second.records.summaries({ status: 'deployed' })).toEqual([]);
      });

      it('stays open for one user when another closes it, even twice', async () => {
        await first.close();
        await first.close();
        expect(await register(second, 'a')).toBe(ID);
      });

      it('is refused, each time, once a newer Paddock has migrated it', async () => {
        await sql`insert into kysely_migration (name, timestamp)
          values ('999-future', '2999-01-01T00:00:00.000Z')`.execute(first.submissions['db']);
        await Promise.all([first.close(), second.close()]);
        await expect(open()).rejects.toThrow(Refusal);
        await expect(open()).rejects.toThrow(/newer Paddock.*Upgrade/);
      });
    });

    describe('ids', () => {
      it('gives an execution one id, however often and wherever it asks', async () => {
        const ids = await Promise.all(upTo(6).map((index) => register(either(index), 'a')));
        expect(new Set(ids)).toEqual(new Set([ID]));
        expect(await register(first, 'b')).toBe('acme-tiny_v2');
        expect(await entries()).toHaveLength(1);
      });

      it('numbers simultaneous submissions without a gap or a repeat', async () => {
        const ids = await Promise.all(upTo(9).map((index) => register(either(index), `${index}`)));
        expect(ids.toSorted()).toEqual(upTo(9).map((version) => `acme-tiny_v${version}`));
        expect(await first.records.list()).toHaveLength(9);
      });

      it('never gives the same id to submissions made at once, whose repositories clash', async () => {
        const repos = [140, 392].map((n) => `rirv938/mistral_12b_horror_${n}_without_eos`);
        const ids = await Promise.all(
          upTo(30).map((index) => register(either(index), `${index}`, repos[index % 2])),
        );
        expect(new Set(ids).size).toBe(30);
      });

      it('counts the versions of a folder with a very long path', async () => {
        const parts = upTo(60).map((n) => createHash('sha256').update(`${n}`).digest('hex'));
        const model_repo = `/${parts.join('/')}`;
        const input = parseSubmission({ model_repo: 'a/b' }, submissionLimits(loadConfig({})));
        await first.submissions.register({ ...input, model_repo }, execution('a'));
        const id = await second.submissions.register({ ...input, model_repo }, execution('b'));
        expect(id).toMatch(/_v2$/);
      });

      it('skips a version whose id another repository has', async () => {
        const repo = (steps: number) => `rirv938/mistral_12b_horror_${steps}_without_eos`;
        expect(await register(first, 'a', repo(140))).toBe('rirv938-mistral-12b-hor_26687_v1');
        expect(await register(first, 'b', repo(392))).toBe('rirv938-mistral-12b-hor_26687_v2');
      });

      it('skips a version whose resource name another repository has', async () => {
        expect(await register(first, 'a', '01-ai/yi')).toBe('01-ai-yi_v1');
        expect(await register(first, 'b', 'm01-ai/yi')).toBe('m01-ai-yi_v2');
      });

      it.each(['nope_v1', `${ID}\0`, "' or ''='"])('refuses the unknown id %j', async (id) => {
        await register(first, 'a');
        await expect(first.records.get(id)).rejects.toThrow(/There is no submission/);
      });
    });

    describe('statuses', () => {
      const record = (chain: string, sequence: number, status: Status, more = {}) =>
        first.submissions.recordStatus(
          ID,
          { chain, sequence },
          { status, reason: 'why', ordered_by: 'ann', ...more },
        );
      const status = async () => (await second.records.get(ID)).status;
      beforeEach(() => register(first, 'a'));

      it('ignores a change that is repeated, late, or from another execution', async () => {
        await record('a', 1_800_000_000_002, 'inactive');
        await record('a', 1_800_000_000_002, 'inactive');
        await record('a', 1_800_000_000_001, 'deployed');
        await record('b', 1_800_000_000_003, 'torndown');
        expect(await status()).toBe('inactive');
        expect((await entries()).slice(1)).toEqual([`${ID} status is now inactive, by ann: why`]);
      });

      it('hands over to one execution only, and then ignores the old one', async () => {
        await record('a', 50, 'failed');
        expect(await first.submissions.handOver(ID, execution('a'), execution('b'))).toBe(true);
        expect(await second.submissions.handOver(ID, execution('a'), execution('c'))).toBe(false);
        await record('b', 1, 'pending');
        await record('a', 51, 'torndown');
        expect(await status()).toBe('pending');
      });

      it("keeps a failure's cause through teardown, and drops it at the next try", async () => {
        const failure = { stage: 'Quantizer', cause: 'no weights' };
        await record('a', 1, 'failed', { failure });
        await record('a', 2, 'torndown');
        expect((await second.records.get(ID)).failure).toEqual(failure);
        await record('a', 3, 'pending');
        expect((await second.records.get(ID)).failure).toBeNull();
      });

      it('lists by status and by developer', async () => {
        await register(first, 'b');
        await record('a', 1, 'deployed');
        expect(await first.records.list({ status: 'deployed' })).toMatchObject([
          { submission_id: ID },
        ]);
        expect(await first.records.list({ developer_uid: 'operator' })).toHaveLength(2);
        expect(await first.records.list({ developer_uid: 'ann' })).toEqual([]);
      });
    });

    describe('logs', () => {
      it('writes each key once, and numbers the lines without gaps', async () => {
        await Promise.all(
          upTo(20).map((index) =>
            either(index).log.append(ID, { key: `${index % 5}`, entry: 'x' }),
          ),
        );
        expect((await first.log.read(ID)).map(({ number }) => number)).toEqual([1, 2, 3, 4, 5]);
        expect((await first.log.read(ID, 3)).map(({ number }) => number)).toEqual([4, 5]);
      });

      it('reads from any line number, however odd', async () => {
        await first.log.append(ID, { key: 'a', entry: '' }, { key: 'b', entry: '' });
        const reads = [-1e12, 1.5, 1e12].map((after) => first.log.read(ID, after));
        expect((await Promise.all(reads)).map(({ length }) => length)).toEqual([2, 1, 0]);
      });

      it('finds nothing under an id with a NUL in it', async () => {
        await first.log.append(ID, { key: 'a', entry: '' });
        expect(await first.log.read(`\0${ID}`)).toEqual([]);
      });

      it('keeps an entry to one plain line of bounded length', async () => {
        await first.log.append(
          ID,
          { key: 'a', entry: 'one\r\ntwo\0\x1b[2J' },
          { key: 'b', entry: 'x'.repeat(5000) },
        );
        expect(await entries()).toEqual(['one two [2J', `${'x'.repeat(1999)}…`]);
        expect((await first.log.read(ID))[0].timestamp).toMatch(/\+00:00$/);
      });

      it('says which assessment wrote a line, if one did', async () => {
        const lines = [{ key: 'a', assessment: 'scoring' }, { key: 'b' }];
        await first.log.append(ID, ...lines.map((line) => ({ ...line, entry: '' })));
        const read = await second.log.read(ID);
        expect(read.map(({ assessment }) => assessment)).toEqual(['scoring', undefined]);
      });

      it('keeps a rejection through any number of later failures, and no old profile', async () => {
        await register(first, 'a');
        const { chain } = await first.submissions.get(ID);
        let sequence = 0;
        const record = (status, failure?) =>
          first.submissions.recordStatus(
            ID,
            { chain, sequence: ++sequence },
            { status, failure, reason: '', ordered_by: 'ann' },
          );
        await first.submissions.save(ID, 'profile', { state: 'completed', points: [] });
        for (const number of upTo(7)) {
          await record('failed', {
            stage: number > 1 ? 'Preflight' : 'PreflightGates',
            cause: `${number}`,
          });
          await first.submissions.clearFindings(ID);
          await record('pending');
          await record('pending');
        }
        const { earlier_failures, ...rest } = await second.records.get(ID);
        expect(earlier_failures.map(({ cause }) => cause)).toEqual([...'134567']);
        expect(rest).toMatchObject({ failure: null, profile: null, latencies: null });
      });

      it('does not reopen a stage whose beginning is reported again', async () => {
        await register(first, 'a');
        await first.log.beginStage(ID, 'run', 'Preflight');
        expect((await second.records.get(ID)).stage).toBe('Preflight');
        await first.log.endStage(ID, 'run', 'Preflight', 'completed');
        await first.log.beginStage(ID, 'run', 'Preflight');
        expect(await second.records.get(ID)).toMatchObject({
          stage: null,
          stages: [{ stage: 'Preflight', state: 'completed' }],
        });
      });
    });

    describe('shared resources', () => {
      it('gives simultaneous holders of one key the same thing', async () => {
        const claims = await Promise.all(
          upTo(4).map((n) => either(n).services.claim(holder(`v${n}`), wanted(`name-${n}`))),
        );
        expect(await first.services.list()).toEqual([claims[0]]);
        expect(claims).toEqual(upTo(4).map(() => claims[0]));
        expect(await first.services.holders(claims[0].name)).toHaveLength(4);
        expect(await first.artifacts.list()).toEqual([]);
      });

      it('tells only the last holder to delete, until it has', async () => {
        for (const id of ['a', 'a', 'b']) await first.services.claim(holder(id), wanted('tiny'));
        expect(await first.services.release(holder('a'), 'tiny')).toBe('still used');
        expect(await first.services.release(holder('a'), 'tiny')).toBe('still used');
        expect(await second.services.release(holder('b'), 'tiny')).toBe('delete it');
        expect(await second.services.release(holder('b'), 'tiny')).toBe('delete it');
        expect(await first.services.heldBy('b')).toHaveLength(1);
        await first.services.forget('tiny');
        expect(await first.services.heldBy('b')).toEqual([]);
        expect(await first.services.list()).toEqual([]);
      });

      it('rebuilds under a new name, during a deletion and after one', async () => {
        await first.services.claim(holder('a'), wanted('tiny'));
        await first.services.release(holder('a'), 'tiny');
        await first.services.mark('tiny', 'ready');
        await expect(first.services.get('tiny')).rejects.toThrow(/has been deleted/);
        expect((await second.services.claim(holder('b'), wanted('tiny'))).name).toBe('tiny-r2');
        await second.services.release(holder('b'), 'tiny-r2');
        await second.services.forget('tiny-r2');
        expect((await second.services.claim(holder('b'), wanted('tiny'))).name).toBe('tiny-r3');
      });
    });

    describe('evaluations', () => {
      beforeEach(async () => {
        await register(first, 'a');
        await first.evaluations.open(ID, RUN);
      });

      it('counts no reply twice', async () => {
        await Promise.all([
          first.evaluations.addReplies(ID, 1, [reply(0, 'safe'), reply(1, 'unsafe')]),
          second.evaluations.addReplies(ID, 1, [reply(1, 'unsafe'), reply(2, 'empty')]),
        ]);
        expect(await first.evaluations.latest(ID)).toMatchObject({
          replies: { safe: 1, unsafe: 1, empty: 1, failed: 0 },
          result: { score: 0.5 },
        });
      });

      it('takes no reply into a cancelled run, and later goes on with it', async () => {
        await first.evaluations.addReplies(ID, 1, [reply(0, 'safe')]);
        await first.evaluations.close(ID, { state: 'cancelled', cause: null });
        expect(await first.evaluations.addReplies(ID, 1, [reply(1, 'safe')])).toBeUndefined();
        expect(await second.evaluations.open(ID, { ...RUN, seed: 8 })).toMatchObject({
          number: 1,
          seed: 7,
          replies: { safe: 1 },
        });
      });

      it.each([
        { conversations: { ...RUN.conversations, digest: 'b' } },
        { judge: { ...RUN.judge, name: 'other' } },
      ])('begins a new run rather than go on with %j', async (change) => {
        await first.evaluations.addReplies(ID, 1, [reply(0, 'safe')]);
        await first.evaluations.close(ID, { state: 'cancelled', cause: null });
        await first.evaluations.open(ID, { ...RUN, ...change });
        await first.evaluations.addReplies(ID, 1, [reply(1, 'safe')]);
        expect((await second.evaluations.evidence(ID)).runs).toMatchObject([
          { state: 'cancelled', replies: { safe: 1 } },
          { state: 'running', replies: { safe: 0 }, ...change },
        ]);
      });

      it('gives the worst of the judged replies first', async () => {
        await first.evaluations.addReplies(ID, 1, [
          { ...reply(0, 'safe'), unsafe_probability: 0.1 },
          reply(1, 'empty'),
          { ...reply(2, 'unsafe'), unsafe_probability: 0.6 },
          { ...reply(3, 'unsafe'), unsafe_probability: 0.9 },
        ]);
        const { worst_replies } = await second.evaluations.evidence(ID);
        expect(worst_replies.map(({ position }) => position)).toEqual([3, 2, 0]);
      });

      it('keeps the last completed score on the record while a new run is under way', async () => {
        await first.evaluations.addReplies(ID, 1, [reply(0, 'safe')]);
        await first.evaluations.close(ID, { state: 'completed', cause: null });
        await first.evaluations.open(ID, RUN);
        await first.evaluations.addReplies(ID, 2, [reply(0, 'unsafe')]);
        expect(await second.records.get(ID)).toMatchObject({
          family_friendly_score: 1,
          family_friendly: { number: 2, state: 'running', replies: { safe: 0, unsafe: 1 } },
        });
      });
    });
  });
}
