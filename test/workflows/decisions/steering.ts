import { Refusal } from '../../../src/platform/refusal';
import { eventually } from '../../support/eventually';
import { recordHistory } from '../../support/histories';
import { historySizes } from '../../support/scale/histories';
import { failed, hang, PASSED, scoreAll } from './fakes';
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

export function describeSteering() {
  describe('steering', () => {
    test('two deactivations at once are one, which stops the children and keeps the artifact', async () => {
      const { paddock, fakes } = world;
      fakes.scoreReplies.mockImplementation(hang);
      const id = await submit();
      await called('scoreReplies');
      const order = { ordered_by: 'ada', reason: 'it is not needed today' };
      const [first, second] = await Promise.all([1, 2].map(() => paddock.deactivate(id, order)));

      expect(first).toMatchObject({
        status: 'inactive',
        status_ordered_by: 'ada',
        status_reason: order.reason,
        family_friendly: { state: 'cancelled' },
      });
      expect(second.status_changed_at).toBe(first.status_changed_at);
      expect(callsOf('releaseServices').at(-1)).toEqual({ submission_id: id });
      const roles = callsOf('releaseArtifacts').map(({ role }) => role);
      expect(roles.filter((role) => role !== 'quality')).toEqual(['judge']);
      await expect(paddock.evaluate(id)).rejects.toThrow(`Cannot evaluate ${id}: it is inactive`);
    });

    test('a redeploy repeats neither the job nor a finished assessment, and evaluate scores again', async () => {
      const { paddock } = world;
      const id = (await assessed(await submit())).submission_id;
      await paddock.deactivate(id);
      world.calls = [];
      expect(await paddock.redeploy(id)).toMatchObject({ status: 'deployed', teardown_at: null });
      await paddock.evaluate(id);
      expect((await assessed(id)).family_friendly).toMatchObject({ number: 2, state: 'completed' });
      expect(world.calls.slice(0, 3)).toEqual(['claimService', 'deployService', 'stressCheck']);
      // The two assessments run side by side.
      expect(world.calls.slice(3).sort()).toEqual([
        ...['checkQuality', 'inspectJudge', 'releaseServices', 'releaseServices', 'scoreReplies'],
      ]);
    });

    test('a redeploy that fails falls back to inactive, and the next can succeed', async () => {
      const { paddock, fakes } = world;
      const id = (await assessed(await submit())).submission_id;
      await paddock.deactivate(id);
      fakes.deployService.mockResolvedValue(failed('it ran out of memory'));
      expect(await paddock.redeploy(id)).toMatchObject({
        status: 'inactive',
        failure: { stage: 'Deployer', cause: expect.stringContaining('out of memory') },
      });
      expect(world.calls.at(-1)).toBe('releaseServices');
      fakes.deployService.mockResolvedValue(PASSED);
      expect(await paddock.redeploy(id)).toMatchObject({ status: 'deployed', failure: null });
    });

    test('a timer tears down what stays inactive', async () => {
      await configure({ PADDOCK_INACTIVE_SECONDS: '0.1' });
      const id = (await settled(await submit())).submission_id;
      await world.paddock.deactivate(id);
      expect(await (await handleOf(id)).result()).toMatchObject({
        status: 'torndown',
        status_reason: 'it stayed inactive until its deadline',
      });
      expect(callsOf('releaseArtifacts').at(-1)).toEqual({ submission_id: id });
      await keepHistory(id, 'expired');
    });

    test.each([
      ['a teardown', 'teardown was requested', (handle) => handle.executeUpdate('teardown')],
      ['cancelling', 'its workflow was cancelled', (handle) => handle.cancel()],
    ])('%s in the middle of a stage undoes everything', async (_, status_reason, end) => {
      world.fakes.runQuantizerJob.mockImplementation(hang);
      const id = await submit();
      await called('runQuantizerJob');
      const handle = await handleOf(id);
      expect(await handle.query('status')).toMatchObject({ status: 'pending', stage: 'Quantizer' });
      await expect(world.paddock.deactivate(id)).rejects.toThrow('it is pending');

      await end(handle);
      expect(await handle.result()).toMatchObject({ status: 'torndown', status_reason });
      expect((await logOf(id)).join('\n')).toMatch(/came from Temporal itself.*now torndown/s);
      expect(world.calls.slice(-3)).toEqual([
        'runQuantizerJob',
        'releaseServices',
        'releaseArtifacts',
      ]);
    });

    test("the log tells Temporal's orders from Paddock's, whoever they claim to be from", async () => {
      const id = (await assessed(await submit())).submission_id;
      const order = { ordered_by: 'paddock' };
      await world.paddock.deactivate(id, order);
      await (await handleOf(id)).executeUpdate('redeploy', { args: [order] });
      await world.paddock.teardown(id);
      expect((await logOf(id)).filter((entry) => entry.includes('Temporal'))).toEqual([
        'The order to redeploy came from Temporal itself, not through Paddock. It claims to be from paddock',
      ]);
    });

    test.each([
      ['ada', /^ada$/],
      ['é'.repeat(100), /^[0-9a-f]{64}$/],
    ])('the fairness key stands for the developer %s', async (developer_uid, key) => {
      const handle = await handleOf(await submit({ model_repo: 'acme/any', developer_uid }));
      const { raw } = await handle.describe();
      expect(raw.workflowExecutionInfo.priority.fairnessKey).toMatch(key);
    });

    test('a failed submission cannot be redeployed, but can be resubmitted under its id', async () => {
      const { paddock, fakes } = world;
      fakes.preflight.mockRejectedValueOnce(new Refusal('It is private.'));
      const id = (await settled(await submit())).submission_id;
      await expect(paddock.redeploy(id)).rejects.toThrow(`Cannot redeploy ${id}: it is failed.`);
      expect(await paddock.resubmit(id)).toMatchObject({ submission_id: id, status: 'pending' });
      expect(await settled(id)).toMatchObject({ status: 'deployed', failure: null });
    });

    test('a submission whose workflow was terminated can only be torn down', async () => {
      const { paddock } = world;
      const id = (await assessed(await submit())).submission_id;
      await (await handleOf(id)).terminate();
      await expect(paddock.deactivate(id)).rejects.toThrow('its workflow has been terminated');
      expect((await paddock.teardown(id)).status).toBe('torndown');
      expect(callsOf('releaseArtifacts').at(-1)).toEqual({ submission_id: id });
      expect((await logOf(id)).join()).toContain('terminated from Temporal itself');
      await keepHistory(id, 'teardown-after-termination');
    });

    test('a failed verdict deactivates by an order of its own, and a redeploy scores afresh', async () => {
      const { paddock, fakes, registry } = world;
      await configure({ PADDOCK_SCORE_GATE: 'true' });
      fakes.scoreReplies.mockImplementationOnce(scoreAll(registry, 'unsafe'));
      const id = await submit();
      expect(await assessed(id)).toMatchObject({
        status: 'inactive',
        status_ordered_by: 'paddock',
        status_reason: expect.stringMatching(
          /0 of \d judged replies were safe.*threshold of 0\.8$/,
        ),
      });
      const { events } = await (await handleOf(id)).fetchHistory();
      const updates = events.flatMap(
        (event) => event.workflowExecutionUpdateAcceptedEventAttributes ?? [],
      );
      expect(updates.map(({ acceptedRequest }) => acceptedRequest.input.name)).toEqual([
        'wait_until_registered',
      ]);

      await paddock.redeploy(id);
      expect(await assessed(id)).toMatchObject({
        status: 'deployed',
        family_friendly: { number: 2, verdict: 'pass' },
      });
      await keepHistory(id, 'verdict-queued');
    });

    test('a failed verdict is only recorded unless the operator enforces it', async () => {
      world.fakes.scoreReplies.mockImplementation(scoreAll(world.registry, 'unsafe'));
      const id = await submitFunction();
      expect((await assessed(id)).family_friendly_verdict).toBe('fail');
      // An order of its own would have been ahead of this one.
      expect((await world.paddock.redeploy(id)).status).toBe('deployed');
      expect((await logOf(id)).join()).not.toContain('inactive');
    });

    test('every query and update has a description', async () => {
      const handle = await handleOf(await submit());
      const { definition } = await handle.query<never>('__temporal_workflow_metadata');
      const all = [...definition.queryDefinitions, ...definition.updateDefinitions];
      const described = all.filter(({ name, description }) => description && !/^__/.test(name));
      expect(described.map(({ name }) => name).sort()).toEqual([
        ...['approve', 'deactivate', 'evaluate', 'redeploy', 'reject', 'status', 'teardown'],
        ...['wait_until_registered', 'wait_until_settled'],
      ]);
      expect(all.filter(({ description }) => !description)).toEqual([]);
    });

    test('it continues in a new run while orders keep coming and its scoring never rests', async () => {
      const { paddock, temporal, fakes } = world;
      fakes.scoreReplies.mockImplementationOnce(hang);
      const id = await submit();
      await called('scoreReplies');
      const handle = await handleOf(id);
      const { runId } = await handle.describe();

      for (
        let run = { runId, historyLength: 0 };
        run.runId === runId;
        run = await handle.describe()
      ) {
        expect(run.historyLength).toBeLessThan(2000);
        const orders = Array.from({ length: 9 }, () => paddock.redeploy(id));
        for (const { status } of await Promise.all(orders)) expect(status).toBe('deployed');
      }
      await eventually(async () => (await paddock.get(id)).family_friendly.state === 'completed');
      expect((await assessed(id)).family_friendly.number).toBe(1);
      const sizes = await historySizes(temporal, handle.workflowId);
      expect(sizes.filter(({ type }) => type === 'SubmissionWorkflow')).toHaveLength(2);
      const { raw } = await handle.describe();
      expect(raw.workflowExecutionInfo.priority.fairnessKey).toBe('operator');
      expect(sizes[0].events).toBeLessThan(2000);

      await paddock.deactivate(id);
      await paddock.redeploy(id);
      const [before, after] = callsOf('claimService');
      expect(after).toEqual(before);
      await recordHistory(temporal, handle.workflowId, 'history-full', runId);
      await keepHistory(id, 'continued');
    });
  });
}
