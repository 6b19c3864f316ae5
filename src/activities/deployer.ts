import { checkMemory } from '../capacity/budget';
import type { Holder } from '../capacity/holders';
import { toolTemplate } from '../chat/template/source';
import { engineOf } from '../engines';
import { engineWarning, hardwareFor } from '../engines/hardware';
import { InferenceError, type Inference } from '../engines/inference';
import { until } from '../platform/clock';
import { fingerprint } from '../platform/fingerprint';
import type { ServiceSpec } from '../platform/runtime/server';
import { formatSeconds } from '../platform/units';
import { namingRole, claim, finishBuilding, nameFor } from './claims';
import { cancellation, logOf } from './context';
import type { Attempt, LongActivities, QuickActivities } from './contract';
import type { Dependencies } from './dependencies';
import { ownerOf } from './places';
import { reserve, servicesOf } from './reservations';
import { reachService } from './services';

export function serviceKey(spec: ServiceSpec): string {
  const { artifact, engine, purpose, slots, context, tool_template } = spec;
  const parts = [artifact, engine, purpose, slots, context];
  return fingerprint(JSON.stringify(tool_template ? [...parts, tool_template] : parts));
}

const PROBE_TEXT = 'Hello';
const GREEDY = {
  temperature: 0,
  top_p: 1,
  min_p: 0,
  top_k: 1,
  presence_penalty: 0,
  frequency_penalty: 0,
};

export function createDeployer(
  dependencies: Dependencies,
): Pick<QuickActivities, 'claimService' | 'admitServices'> & Pick<LongActivities, 'deployService'> {
  const { config, registry } = dependencies;

  /** Sends the service one small real request. Returns the reason if that fails. */
  async function probe(inference: Inference, spec: ServiceSpec): Promise<string | undefined> {
    const limit = config.PADDOCK_CHAT_TIMEOUT_SECONDS;
    try {
      const answer = await until(limit, cancellation(), async (signal): Promise<unknown> => {
        if (spec.purpose === 'embedding') return inference.embed([PROBE_TEXT], signal);
        const [prompt = []] = await inference.tokenize([[PROBE_TEXT]], signal);
        if (spec.purpose === 'reward') return inference.lastStates([prompt], signal);
        return inference.complete({ prompt, sampling: GREEDY, maxTokens: 1, stop: [] }, signal);
      });
      return answer ? undefined : `its first request took over ${formatSeconds(limit)}`;
    } catch (error) {
      if (error instanceof InferenceError) return `its first request failed: ${error.message}`;
      throw error;
    }
  }

  async function serve(holder: Holder, name: string): Promise<Attempt> {
    const log = logOf(registry, holder.submission_id);
    const { spec, state } = await registry.services.get(name);
    if (state === 'building') await log('start', `Starting inference service ${name}`);

    const startedAt = Date.now();
    const reached = await reachService(dependencies, name);
    if ('cause' in reached) return { passed: false, cause: namingRole(holder, reached.cause) };
    const cause = await registry.services.aheadOfUsers(
      state === 'ready' && spec.purpose !== 'embedding' ? [name] : [],
      () => probe(reached.inference, spec),
      { signal: cancellation() },
    );
    if (cause) return { passed: false, cause: namingRole(holder, cause) };

    const seconds = formatSeconds((Date.now() - startedAt) / 1000);
    await log('ready', `Inference service ${name} answered after ${seconds}`);
    await finishBuilding(dependencies, registry.services, holder, name);
    return { passed: true };
  }

  /** A template is too long to pass through a workflow's history, so it is added here. */
  async function completed(
    { submission_id, role }: Holder,
    spec: ServiceSpec,
  ): Promise<ServiceSpec> {
    if (role !== 'model') return spec;
    const { model } = await registry.submissions.getInspected(submission_id);
    return model.parses_tool_calls
      ? { ...spec, tool_template: toolTemplate(model.facts.tokenizer) }
      : spec;
  }

  return {
    async claimService({ spec: given, ...holder }) {
      const spec = await completed(holder, given);
      return claim(dependencies, registry.services, holder, { key: serviceKey(spec), spec });
    },

    // Reserves memory for a model and its reward model together. With separate reservations, two
    // submissions could each hold half of what they need, and deadlock.
    async admitServices({ submission_id, ...specs }) {
      const bytes = specs.model.memory_bytes + specs.reward.memory_bytes;
      checkMemory(config, `${submission_id}, with its reward model,`, bytes);
      // Take references first, so that a shared service cannot be deleted once it is reserved.
      for (const role of ['model', 'reward'] as const) {
        const holder = { submission_id, role };
        const spec = await completed(holder, specs[role]);
        const name = await nameFor(dependencies, holder);
        await registry.services.claim(holder, { key: serviceKey(spec), spec, name });
      }
      // A failure to wake is ignored here. It recurs in the Deployer, which counts attempts.
      const services = await servicesOf(dependencies, submission_id);
      await reserve(dependencies, { submission_id, role: 'model' }, 'deploy', services);
    },

    async deployService({ service: name, ...holder }) {
      const { submission_id, role } = holder;
      // The judge needs no reservation: its memory is outside the budget, so it never sleeps.
      if (role === 'judge') return serve(holder, name);
      if (role === 'profiler') {
        // If the copy has lost its memory, the profiler measures the live service instead.
        const reservation = await registry.reservations.look(ownerOf(holder));
        return reservation?.isGranted ? serve(holder, name) : { passed: true };
      }
      const { spec, state } = await registry.services.get(name);
      if (state === 'building') checkMemory(config, name, spec.memory_bytes);
      if (role === 'quality') {
        const { cause } = await reserve(dependencies, holder, 'deploy', [name]);
        return cause ? { passed: false, cause } : serve(holder, name);
      }
      if (role === 'model') await recordDevice(dependencies, submission_id);
      // The stress check takes over this reservation.
      const model = { submission_id, role: 'model' } as const;
      const services = await servicesOf(dependencies, submission_id);
      const { cause } = await reserve(dependencies, model, 'deploy', services);
      return cause ? { passed: false, cause } : serve(holder, name);
    },
  };
}

/** A redeploy may find other hardware, or another build of the engine, than Preflight did. */
export async function recordDevice({ config, registry }: Dependencies, id: string): Promise<void> {
  const { model, engine } = await registry.submissions.getInspected(id);
  const hardware = await hardwareFor(engineOf({ engine }), config);
  const found = { device: hardware.description, engine_warning: engineWarning(hardware) };
  if (found.device !== model.device || found.engine_warning !== model.engine_warning)
    await registry.submissions.save(id, 'model', { ...model, ...found });
}
