import { connectInference } from '../../../src/engines/llama-cpp/connect';
import { eventually } from '../../support/eventually';
import { newWatcher, type Rig, runJob, serve } from '../../support/runtime-rig';
import { incoming, PROVENANCE } from '../store/contract';

interface Setting {
  rig: Rig;
  settings?: Record<string, string>;
  /** Whatever jobs and services still have in the world. */
  leftovers(): string[] | Promise<string[]>;
}

/** What every runtime does with jobs. */
export function describeJobs(name: string, setting: () => Setting) {
  describe(`a job on ${name}`, () => {
    afterEach(() => eventually(async () => (await setting().leftovers()).length === 0, 20));

    it('outlives its watcher, and another gets its whole log and its result', async () => {
      const { rig, settings } = setting();
      const [first, second] = [await rig.runtime(settings), await rig.runtime(settings)];
      const job = rig.job('built');
      const held = [];
      rig.hub.intercept((_, response) => held.push(response) > 0);

      const gone = new AbortController();
      const early = newWatcher(gone.signal);
      const started = await first.startJob(job, early);
      const following = first.followJob(job.name, early).catch((error) => error);
      await eventually(() => early.lines.length > 0 && held.length > 0);
      gone.abort();
      expect(await following).toMatchObject({ name: 'AbortError' });
      rig.hub.intercept(undefined);
      for (const response of held) response.destroy();

      const late = newWatcher();
      expect(await second.startJob(job, late)).toEqual(started);
      expect(await runJob(second, job, late)).toEqual({ outcome: 'succeeded' });
      expect(late.lines.slice(0, early.lines.length)).toEqual(early.lines);
      expect(late.lines.at(-1)).toMatch(/^Stored /);
      expect(await rig.store.readManifest('built')).toMatchObject({ quantization: 'q8_0' });
      await first.deleteJob(job.name);
    });

    it('reports a refusal with its cause', async () => {
      const { rig, settings } = setting();
      const job = { ...rig.job('private'), hubToken: undefined };
      expect(await runJob(await rig.runtime(settings), job)).toEqual({
        outcome: 'refused',
        cause: expect.stringContaining('acme/tiny'),
      });
    });
  });
}

/** What every runtime does with services. */
export function describeServices(name: string, setting: () => Setting) {
  describe(`a service on ${name}`, () => {
    afterEach(() => eventually(async () => (await setting().leftovers()).length === 0, 20));

    it('starts once for two workers, answers only its own key, and is deleted by either', async () => {
      const { rig, settings } = setting();
      const [first, second] = [await rig.runtime(settings), await rig.runtime(settings)];
      const service = rig.service('served', 'tiny');
      expect(await first.isServiceUp('served')).toBe(false);

      const [ready, again] = await Promise.all([serve(first, service), serve(second, service)]);
      expect([ready.outcome, again]).toEqual(['ready', ready]);
      const answers = (key) => connectInference({ url: ready.url, key }).isHealthy();
      expect([await answers(service.key), await answers('another')]).toEqual([true, false]);
      expect(await first.isServiceUp('served')).toBe(true);
      expect(await first.deathOf('served')).toBeUndefined();
      expect(await first.list()).toEqual({ jobs: [], services: ['served'] });

      expect(await second.deleteService('served')).toBe(true);
      expect(await answers(service.key)).toBe(false);
      expect(await first.deleteService('served')).toBe(false);
      expect(await first.deathOf('served')).toBeUndefined();
      expect(await first.isServiceUp('served')).toBe(false);
    });

    it('is refused when the engine cannot read its model', async () => {
      const { rig, settings } = setting();
      const runtime = await rig.runtime(settings);
      const file = incoming('model.gguf', Buffer.from('not a model'));
      await rig.store.put('garbage', [file], PROVENANCE);
      expect(await serve(runtime, rig.service('broken', 'garbage'))).toEqual({
        outcome: 'refused',
        cause: expect.stringContaining('llama-server cannot load this model'),
      });
      const death = await eventually(() => runtime.deathOf('broken'));
      expect(death.last_lines).toMatch(/exiting due to model loading error/);
      await runtime.deleteService('broken');
    });
  });
}
