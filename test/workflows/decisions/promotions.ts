import type { Promotion } from '../../../src/client';
import { eventually } from '../../support/eventually';
import { recordHistory } from '../../support/histories';
import { findHealth, scoreAll } from './fakes';
import { assessed, configure, handleOf, keepHistory, submitFunction, world } from './world';

const PLAN = { steps: [10, 50], step_seconds: 0.1, min_requests: 3, override: 'It is a test' };

const deploy = async () => (await assessed(await submitFunction())).submission_id;
const workflowOf = ({ workflow_id }: Promotion) => world.temporal.workflow.getHandle(workflow_id);
const latest = async () => (await world.paddock.aliases.get('prod')).promotion;
const causeOf = (failing: Promise<unknown>) => failing.catch(({ cause }) => cause.message);

async function twoWithAlias() {
  const [old, candidate] = await Promise.all([deploy(), deploy()]);
  await world.paddock.aliases.set('prod', old);
  return { old, candidate, aliases: world.paddock.aliases };
}

function observe({ number }: Promotion, step: number, ...kinds: string[]) {
  const one = kinds.map((kind) => ({ step, side: 'candidate', kind, bucket: 0 }));
  return world.registry.promotions.observe(number, Array(5).fill(one).flat());
}

async function end(promotion: Promotion, history?: string): Promise<Promotion> {
  const result = await workflowOf(promotion).result();
  if (history) await recordHistory(world.temporal, promotion.workflow_id, history);
  return result;
}

export function describePromotions() {
  describe("an alias's target", () => {
    test('cannot be stopped by hand, even from Temporal, and is spared with the one before', async () => {
      const { old, candidate, aliases } = await twoWithAlias();
      const handle = await handleOf(old);
      for (const command of ['deactivate', 'teardown']) {
        await expect(world.paddock[command](old)).rejects.toMatchObject({ kind: 'conflict' });
        expect(await causeOf(handle.executeUpdate(command))).toMatch(/target of the alias prod/);
      }
      await aliases.set('prod', candidate);
      await configure({ PADDOCK_RETIRE_IDLE_SECONDS: '0.001', PADDOCK_RETIRE_MIN_DEPLOYED: '0' });
      const { retired, spared } = await world.paddock.retire();
      expect([retired, spared.map(({ guard }) => guard).sort()]).toEqual([
        [],
        ['it is the target of the alias prod', 'prod can be rolled back to it'],
      ]);
      await world.paddock.deactivate(old);
      await expect(aliases.rollback('prod')).rejects.toThrow('it is inactive');
      await world.paddock.redeploy(old);
      await aliases.rollback('prod');
      await aliases.remove('prod');
      await world.paddock.teardown(old);
      await keepHistory(old, 'alias-target');
    });

    test('is still deactivated by an enforced verdict', async () => {
      const { old, candidate, aliases } = await twoWithAlias();
      await aliases.set('prod', candidate);
      await configure({ PADDOCK_SCORE_GATE: 'true' });
      world.fakes.scoreReplies.mockImplementation(scoreAll(world.registry, 'unsafe'));
      world.fakes.releaseServices.mockImplementation((async ({ submission_id, role }) => {
        if (!role) await world.registry.aliases.evict(submission_id);
      }) as never);
      await world.paddock.evaluate('prod');
      expect(await assessed(candidate)).toMatchObject({ status: 'inactive' });
      expect(await aliases.get('prod')).toMatchObject({ target: old });
    });
  });

  describe('a promotion', () => {
    test('needs verdicts, holds without traffic and while paused, and then moves the alias', async () => {
      const { old, candidate, aliases } = await twoWithAlias();
      world.fakes.checkQuality.mockImplementation(findHealth(world.registry, 'suspect'));
      const suspect = await deploy();
      await expect(aliases.promote('prod', suspect)).rejects.toThrow(
        /suspect; it has not been compared/,
      );
      const direct = {
        taskQueue: 'paddock',
        workflowId: 'by-hand',
        args: [{ alias: 'prod', candidate: suspect }],
      };
      expect(await causeOf(world.temporal.workflow.execute('PromotionWorkflow', direct))).toMatch(
        /suspect/,
      );
      await recordHistory(world.temporal, 'by-hand', 'promotion-refused');

      await world.registry.submissions.save(candidate, 'quality', {
        ...(await world.paddock.get(candidate)).quality,
        against_baseline: { baseline: old, verdict: 'same' } as never,
      });
      const promotion = await aliases.promote('prod', candidate, { ...PLAN, override: undefined });
      await expect(aliases.promote('prod', suspect, PLAN)).rejects.toThrow(
        'already being promoted',
      );
      await expect(world.paddock.deactivate(candidate)).rejects.toThrow('abort the promotion');
      await eventually(async () => (await latest()).waiting_for?.includes('0 of 3 requests'));

      expect(await workflowOf(promotion).executeUpdate('pause')).toMatchObject({
        state: 'paused',
        state_reason: expect.stringContaining('from Temporal itself'),
      });
      await observe(promotion, 0, 'request');
      await eventually(async () => (await latest()).traffic.candidate.requests === 5);
      expect(await aliases.steer('prod', 'resume')).toMatchObject({ state: 'running', step: 0 });
      await eventually(async () => (await latest()).step === 1);
      await observe(promotion, 1, 'request');
      expect(await end(promotion, 'promotion-promoted')).toMatchObject({ state: 'promoted' });
      expect(await aliases.get('prod')).toMatchObject({ target: candidate, previous: old });

      await aliases.rollback('prod');
      const again = await aliases.promote('prod', candidate, { step_seconds: 0.1 });
      world.fakes.scoreReplies.mockImplementation(scoreAll(world.registry, 'unsafe'));
      await world.paddock.evaluate(candidate);
      expect((await end(again)).state_reason).toBe('it failed a new family-friendly score');
    });

    test('rolls back while paused, and ends by an abort, a cancellation or an order to finish', async () => {
      const { old, candidate, aliases } = await twoWithAlias();
      const start = () => aliases.promote('prod', candidate, PLAN);
      const failing = await start();
      await aliases.steer('prod', 'pause');
      await observe(failing, 0, 'request', 'error', 'failure');
      expect(await end(failing, 'promotion-rolled-back')).toMatchObject({ state: 'rolled_back' });
      await expect(aliases.steer('prod', 'finish')).rejects.toMatchObject({ kind: 'conflict' });

      const aborted = await start();
      await workflowOf(aborted).executeUpdate('abort');
      expect(await end(aborted, 'promotion-aborted')).toMatchObject({ state: 'aborted' });
      const cancelled = await start();
      await workflowOf(cancelled).cancel();
      expect(await end(cancelled, 'promotion-cancelled')).toMatchObject({ state: 'aborted' });
      await workflowOf(await start()).terminate();
      await expect(aliases.steer('prod', 'pause')).rejects.toThrow('has been terminated');
      expect(await aliases.rollback('prod')).toMatchObject({
        target: old,
        promotion: { state: 'aborted' },
      });

      const finished = await start();
      await aliases.steer('prod', 'finish', { ordered_by: 'ada', reason: 'Enough' });
      await end(finished, 'promotion-finished');
      expect((await aliases.history('prod')).slice(0, 2)).toMatchObject([
        { action: 'promote', target: candidate, ordered_by: 'ada', reason: 'Enough' },
        { action: 'start_promotion', reason: expect.stringContaining('overridden: It is a test') },
      ]);
    });

    test('continues as new when its history is long, and loses no order', async () => {
      const { candidate, aliases } = await twoWithAlias();
      const promotion = await aliases.promote('prod', candidate, PLAN);
      const { runId } = await workflowOf(promotion).describe();
      // Signals are the quickest way to lengthen a history.
      for (let batch = 0; batch < 15; batch++) {
        await Promise.all(Array.from({ length: 50 }, () => workflowOf(promotion).signal('wake')));
      }
      while ((await workflowOf(promotion).describe()).runId === runId) {
        await Promise.all(Array.from({ length: 8 }, () => aliases.steer('prod', 'pause')));
      }
      await recordHistory(world.temporal, promotion.workflow_id, 'promotion-long', runId);
      expect(await aliases.steer('prod', 'finish')).toMatchObject({ state: 'promoted' });
      await end(promotion, 'promotion-continued');
    });
  });
}
