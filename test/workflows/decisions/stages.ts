import { ApplicationFailure } from '@temporalio/common';
import { Refusal } from '../../../src/platform/refusal';
import { CHANGED_TERMS } from '../../../src/submission/messages';
import { recordHistory } from '../../support/histories';
import { failed, hang, RECIPE } from './fakes';
import {
  assessed,
  called,
  callsOf,
  configure,
  handleOf,
  keepHistory,
  logOf,
  settled,
  submit,
  submitFunction,
  world,
} from './world';

const RETRIED = [
  ['runQuantizerJob', 'Quantizer', 'The quantizer job'],
  ['deployService', 'Deployer', 'Starting the inference service'],
  ['stressCheck', 'StressChecker', 'The stress check'],
] as const;

const stagesOf = (record) => record.stages.map(({ stage }) => stage);

export function describeStages() {
  describe('the stages', () => {
    test('run in order for a model, and the assessments follow', async () => {
      const record = await assessed(await submit());
      expect(stagesOf(record).slice(0, 5)).toEqual([
        ...['Preflight', 'Quantizer', 'Templater', 'Deployer', 'StressChecker'],
      ]);
      expect(record).toMatchObject({
        status: 'deployed',
        status_reason: 'it passed the stress check',
        family_friendly: { state: 'completed', verdict: 'pass' },
        profile: { state: 'completed' },
      });
      expect(callsOf('claimService')).toMatchObject([{ spec: { artifact: 'model-artifact' } }]);
    });

    test('are only the stress check, the quality check and the scoring for a function', async () => {
      const record = await assessed(await submitFunction());
      expect(stagesOf(record).sort()).toEqual([
        'FamilyFriendlyScorer',
        'QualityChecker',
        'StressChecker',
      ]);
      expect(record.profile).toBeNull();
    });

    test('build nothing that is ready, and admit a reward model together with its model', async () => {
      world.fakes.preflight.mockResolvedValue({ ...RECIPE, reward: RECIPE } as never);
      world.fakes.claimArtifact.mockResolvedValueOnce({ name: 'shared', ready: true });
      await settled(await submit());
      expect(callsOf('runQuantizerJob')).toMatchObject([{ role: 'reward' }]);
      expect(callsOf('admitServices')).toMatchObject([
        { model: { artifact: 'shared' }, reward: { artifact: 'reward-artifact' } },
      ]);
      expect(world.calls.indexOf('admitServices')).toBeLessThan(
        world.calls.indexOf('claimService'),
      );
    });

    test.each(RETRIED)('try %s again, a little later each time', async (activity, _, what) => {
      world.fakes[activity]
        .mockResolvedValueOnce(failed('one.'))
        .mockResolvedValueOnce(failed('two'));
      const id = await submit();
      expect((await settled(id)).status).toBe('deployed');
      expect((await logOf(id)).filter((line) => line.includes('Retrying'))).toEqual([
        `${what} failed on attempt 1 of 3: one. Retrying in 0.01 s`,
        `${what} failed on attempt 2 of 3: two. Retrying in 0.02 s`,
      ]);
    });

    test.each(RETRIED)(
      'fail and are undone when %s fails three times',
      async (activity, stage, what) => {
        world.fakes[activity].mockResolvedValue(failed('it broke'));
        const id = await submit();
        const { status, failure } = await settled(id);
        expect([status, failure.stage]).toEqual(['failed', stage]);
        expect(failure.cause).toContain(`${what} failed 3 times. The last time, it broke. Try`);
        expect(world.calls.slice(-5)).toEqual([
          ...[activity, activity, activity, 'releaseServices', 'releaseArtifacts'],
        ]);
        await expect((await handleOf(id)).result()).rejects.toMatchObject({
          cause: { message: failure.cause, type: `${stage}Failed` },
        });
      },
    );

    test('do not try again after a refusal', async () => {
      world.fakes.preflight.mockRejectedValue(new Refusal('There is no such model.'));
      const { failure } = await settled(await submit());
      expect(failure).toEqual({ stage: 'Preflight', cause: 'There is no such model.' });
      expect(callsOf('preflight')).toHaveLength(1);
    });

    test("do not count a fault of Paddock's own as an attempt", async () => {
      world.fakes.stressCheck.mockRejectedValueOnce(new Error('The registry is away'));
      const id = await submit();
      expect((await settled(id)).status).toBe('deployed');
      expect(callsOf('stressCheck')).toMatchObject([{ attempt: 1 }, { attempt: 1 }]);

      const { events } = await (await handleOf(id)).fetchHistory();
      const scheduled = events.flatMap((event) => event.activityTaskScheduledEventAttributes ?? []);
      // Otherwise a stage that has waited in a queue would resume late after its worker is lost.
      const growths = scheduled.map(({ retryPolicy }) => retryPolicy.backoffCoefficient);
      expect(new Set(growths)).toEqual(new Set([1]));
    });

    test('never start on bad input, and the workflow fails with the message that the SDK gives', async () => {
      const { paddock, temporal } = world;
      const input = { model_repo: 'acme/any', generation_params: { top_p: 7 } };
      const { message } = await paddock.submit(input).catch((error) => error);
      expect(message).toMatch(/generation_params.top_p is 7, but/);

      const options = { taskQueue: 'paddock', workflowId: 'bad input', args: [input] };
      await expect(temporal.workflow.execute('SubmissionWorkflow', options)).rejects.toMatchObject({
        cause: { message },
      });
      expect(await paddock.list()).toEqual([]);
      await recordHistory(temporal, 'bad input', 'bad-input');
    });
  });

  describe('an assessment', () => {
    test('that fails is recorded, and fails nothing else', async () => {
      world.fakes.scoreReplies.mockRejectedValue(new Refusal('Every reply was empty.'));
      expect(await assessed(await submit())).toMatchObject({
        status: 'deployed',
        family_friendly: { state: 'failed', cause: 'Every reply was empty.' },
        profile: { state: 'completed' },
      });
    });

    test('starts over on a new judge, but not a second time', async () => {
      const changed = ApplicationFailure.nonRetryable('It has another judge.', CHANGED_TERMS);
      const { scoreReplies } = world.fakes;
      scoreReplies.mockImplementationOnce(async () => {
        await configure({
          PADDOCK_JUDGE: 'moderations',
          PADDOCK_JUDGE_URL: 'http://127.0.0.1:1/v1',
        });
        throw changed;
      });
      const id = await submitFunction();
      expect((await assessed(id)).family_friendly).toMatchObject({ number: 2, verdict: 'pass' });
      const judging = world.calls.slice(world.calls.indexOf('scoreReplies'));
      expect(judging.indexOf('releaseArtifacts')).toBeGreaterThan(0);
      expect(judging.indexOf('releaseArtifacts')).toBeLessThan(judging.indexOf('inspectJudge'));
      await keepHistory(id, 'judge-changed');

      scoreReplies.mockClear().mockRejectedValue(changed);
      await world.paddock.evaluate(id);
      expect(await assessed(id)).toMatchObject({
        family_friendly: { state: 'failed', cause: 'It has another judge.' },
      });
      expect(scoreReplies).toHaveBeenCalledTimes(2);
    });

    test('stops profiling at the batch size that the service cannot keep up with', async () => {
      const { templateProfiler, measureBatch } = world.fakes;
      templateProfiler.mockResolvedValue({ spec: {}, batch_sizes: [1, 2, 4] } as never);
      measureBatch.mockResolvedValueOnce(true).mockResolvedValueOnce(false);
      await assessed(await submit());
      expect(callsOf('measureBatch')).toMatchObject([{ batch_size: 1 }, { batch_size: 2 }]);
      expect(world.calls.lastIndexOf('deleteProfiler')).toBeGreaterThan(
        world.calls.lastIndexOf('measureBatch'),
      );
    });

    test('that is terminated has its judge released by the submission', async () => {
      world.fakes.scoreReplies.mockImplementation(hang);
      const id = await submitFunction();
      await called('scoreReplies');
      const { pendingChildren } = (await (await handleOf(id)).describe()).raw;
      const { workflowId } = pendingChildren.find((child) => child.workflowId.includes('scoring'));
      await world.temporal.workflow.getHandle(workflowId).terminate();

      expect((await assessed(id)).family_friendly.state).toBe('failed');
      const judge = [{ submission_id: id, role: 'judge' }];
      for (const release of ['releaseServices', 'releaseArtifacts'] as const) {
        expect(callsOf(release).filter(({ role }) => role !== 'quality')).toEqual(judge);
      }
      await keepHistory(id, 'child-terminated');
    });
  });
}
