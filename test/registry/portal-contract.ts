import { jest } from '@jest/globals';
import { submissionLimits } from '../../src/chat/generation-input';
import { loadConfig } from '../../src/config';
import { openRegistry, type Registry } from '../../src/registry';
import { parseSubmission } from '../../src/submission/input';

const SECRET = { PADDOCK_SECRET_KEY: 'a'.repeat(32) };

/** The part of the registry's contract that the portal relies on. */
export function describePortalRegistry(name: string, freshSettings: () => Promise<object>): void {
  describe(`for the portal, the ${name} registry`, () => {
    let env, registry: Registry;
    let chains = 0;
    const register = (input, options?) =>
      registry.submissions.register(
        parseSubmission(input, submissionLimits(loadConfig({}))),
        { workflow_id: 'w', chain: `${++chains}` },
        options,
      );

    beforeEach(async () => {
      env = await freshSettings();
      registry = await openRegistry(loadConfig({ ...env, ...SECRET }));
    });
    afterEach(() => {
      jest.restoreAllMocks();
      return registry.close();
    });

    it('gives followers each line and then the record, however the record changes', async () => {
      const id = await register({ model_repo: 'acme/one' });
      const leave = new AbortController();
      const follow = (wants: boolean) =>
        registry.changes.follow(id, { after: 1, wantsLog: () => wants, signal: leave.signal });
      const [owner, stranger] = [follow(true), follow(false)];
      const next = async (follower) => (await follower.next()).value;
      for (const one of [owner, stranger]) expect((await next(one)).record.status).toBe('pending');

      const lines = Array.from({ length: 260 }, (_, at) => ({ key: `${at}`, entry: `${at}` }));
      await registry.log.append(id, ...lines);
      await registry.log.beginStage(id, 'run', 'Preflight');
      for (const { entry } of lines) expect((await next(owner)).line.entry).toBe(entry);
      expect((await next(owner)).line.entry).toBe('Running stage Preflight');
      for (const one of [owner, stranger]) expect((await next(one)).record.stage).toBe('Preflight');
      expect(await registry.log.read(id)).toHaveLength(262);

      // Only another submission is written here.
      const blend = { kind: 'blend', developer_uid: 'a', submissions: [{ submission_id: id }] };
      const user = await registry.submissions.register(blend, { workflow_id: 'b', chain: 'b' });
      expect((await next(owner)).record.dependents).toEqual([user]);

      const waiting = owner.next();
      leave.abort(new Error('Interrupted.'));
      await expect(waiting).rejects.toMatchObject({ name: 'AbortError' });
    });

    it('finds submissions by a whole label, in any case', async () => {
      const first = await register({ model_repo: 'acme/one', labels: ['Ünï 1%', 'b'] });
      const second = await register({ model_repo: 'acme/two', labels: ['b'] });
      await register({ model_repo: 'acme/three' });
      const { records } = registry;
      const ids = async (label) => (await records.list({ label })).map((one) => one.submission_id);
      expect(await ids('B')).toEqual([first, second]);
      expect(await ids(' ünÏ 1%')).toEqual([first]);
      for (const label of ['ünï', '%', "b'\0"]) expect(await ids(label)).toEqual([]);
      expect(await records.search({ label: 'b', query: 'two' })).toMatchObject({ total: 1 });
    });

    it('searches by every word in any case, filters and pages, newest first', async () => {
      await register({ model_repo: 'acme/one', model_name: 'Ünicorn 100%' });
      await register({ model_repo: 'acme/two', developer_uid: 'Ada' });
      await register({ model_repo: 'other/Two', developer_uid: 'Ada' });
      const found = async (search) => {
        const { records, total } = await registry.records.search(search);
        return [total, ...records.map(({ submission_id }) => submission_id)];
      };
      expect(await found({ query: 'TWO' })).toEqual([2, 'other-two_v1', 'acme-two_v1']);
      expect(await found({ query: ' ada  acme ' })).toEqual([1, 'acme-two_v1']);
      for (const query of ['üNI', '%']) expect(await found({ query })).toEqual([1, 'acme-one_v1']);
      expect(await found({ query: "a_me'\0" })).toEqual([0]);
      expect(await found({ offset: 1, limit: 1 })).toEqual([3, 'acme-two_v1']);
      expect(await found({ developer_uid: 'Ada', status: 'failed' })).toEqual([0]);
    });

    it('lets each developer use an idempotency key once', async () => {
      const as = (developer_uid) =>
        register({ model_repo: 'a/b', developer_uid }, { idempotency_key: 'k' });
      const results = await Promise.allSettled([as('ada'), as('ada'), as('bob')]);
      expect(results.filter(({ status }) => status === 'fulfilled')).toHaveLength(2);
      expect(await registry.submissions.findByKey('bob', 'k')).toMatchObject({
        developer_uid: 'bob',
      });
    });

    it("knows a key until it is revoked, which ends that key's sessions alone", async () => {
      const { keys } = registry;
      const [one, two] = [await keys.create('ada'), await keys.create('ada', 'operator')];
      const [ended, kept] = [await keys.openSession(one.key), await keys.openSession(two.key)];
      expect(await keys.identifyKey(one.key)).toEqual({ developer_uid: 'ada', role: 'developer' });
      expect(JSON.stringify(await keys.list())).not.toContain(one.key);

      await keys.revoke(one.key_id);
      expect(await keys.identifyKey(one.key)).toBeUndefined();
      expect(await keys.identifySession(ended.token)).toBeUndefined();
      expect(await keys.identifySession(kept.token)).toMatchObject({ role: 'operator' });
      expect(await keys.identifyKey(kept.token)).toBeUndefined();
    });

    it("adds up a key's usage beyond 32 bits, and keeps the latest time of use", async () => {
      const { keys } = registry;
      const { key, key_id } = await keys.create('busy');
      await keys.openSession(key);
      keys.usage.count(key_id, { requests: 1, input_tokens: 2 ** 32 }, Date.UTC(2030, 0, 2));
      await keys.usage.save();
      keys.usage.count(key_id, { requests: 2, output_tokens: 5 }, Date.UTC(2030, 0, 1));
      expect((await keys.list()).find((one) => one.key_id === key_id)).toMatchObject({
        ...{ requests: 3, input_tokens: 2 ** 32, output_tokens: 5 },
        last_used_at: '2030-01-02T00:00:00.000+00:00',
      });
    });

    it('takes a sign-in token for a day, and never as a key', async () => {
      const { keys } = registry;
      const token = await keys.createSignInToken();
      expect(await keys.identifyKey(token)).toBeUndefined();
      expect((await keys.openSession(token)).identity.role).toBe('operator');
      jest.spyOn(Date, 'now').mockReturnValue(Date.now() + 25 * 3_600_000);
      expect(await keys.openSession(token)).toBeUndefined();
    });

    it('gives a hub token to the submission that claimed it, under the same secret key', async () => {
      const { hubTokens } = registry;
      const stored = await hubTokens.store('hf_private');
      await hubTokens.claim(stored, 'mine');
      await hubTokens.claim(stored, 'theirs');
      await hubTokens.discardUnclaimed(stored);
      expect([await hubTokens.read('mine'), await hubTokens.read('theirs')]).toEqual([
        'hf_private',
        undefined,
      ]);

      const other = await openRegistry(loadConfig({ ...env, PADDOCK_SECRET_KEY: 'b'.repeat(32) }));
      await expect(other.hubTokens.read('mine')).rejects.toThrow('the same PADDOCK_SECRET_KEY');
      await other.close();
      await hubTokens.delete('mine');
      expect(await hubTokens.read('mine')).toBeUndefined();
    });
  });
}
