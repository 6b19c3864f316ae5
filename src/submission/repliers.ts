import type { Purpose } from '../capacity/residency-plan';
import type { Resource } from '../capacity/resources';
import { Waker } from '../capacity/waker';
import { chat, complete, type ChatOptions } from '../chat';
import { Admission, type Demand } from '../chat/admission';
import { blendReplier } from '../chat/blend';
import { tokenLimit, type CompletionModel } from '../chat/complete';
import { isComposite, type Overrides } from '../chat/composite';
import { functionReplier } from '../chat/function-replier';
import { fitGenerationParams, noteOnLostBestOf } from '../chat/generation-fit';
import { Stopped, type Members, type Replier, type ReplyOptions } from '../chat/replier';
import { candidateSeeds } from '../chat/reward';
import type { Config } from '../config';
import { engineOf } from '../engines';
import { InferenceError, Interrupted, type Inference } from '../engines/inference';
import type { Identity } from '../platform/access/identity';
import { Refusal } from '../platform/refusal';
import type { ServiceSpec } from '../platform/runtime/server';
import type { ModelFacts } from '../quantizer/model';
import type { Registry } from '../registry';
import type { InspectedModel } from './findings';
import { isHeld, whyNoChat } from './gates/rules';
import type { StoredSubmission } from './queries/submissions';
import { adviceFor, whoStopped } from './stopped';

type Service = Resource<ServiceSpec>;
type Services = [own: Service] | [own: Service, reward: Service];

/** One reply's way to its services. */
interface Use<T> {
  id: string;
  model: InspectedModel;
  options: Omit<ReplyOptions, 'onText'>;
  demand: (model: CompletionModel, slots: number) => Demand;
  work: (inference: Inference, model: CompletionModel, pace: Pace) => Promise<T>;
}

type Pace = Pick<ChatOptions, 'atOnce' | 'isPaused'>;

export class Repliers implements Members {
  private readonly connections = new Map<string, { url: string; inference: Inference }>();
  private readonly queues = new Map<string, Admission>();
  private readonly waker: Waker;

  constructor(
    private readonly config: Config,
    private readonly registry: Registry,
    private readonly purpose: Purpose = 'chat',
  ) {
    this.waker = new Waker(config, registry, purpose);
  }

  close(): Promise<void> {
    return this.waker.close();
  }

  /** Reads the registry each time, so that a deactivation holds from the next request on. */
  async find(id: string, caller?: Identity): Promise<Replier & { name: string }> {
    const stored = await this.registry.submissions.get(id);
    if (stored.status !== 'deployed') await this.requireHeldFor(id, caller);
    return { ...this.of(stored), name: stored.input.model_name ?? id };
  }

  async isDeployed(id: string): Promise<boolean> {
    return (await this.registry.submissions.find(id))?.status === 'deployed';
  }

  /** In any status, for the stages that come before `deployed`. */
  of({ submission_id: id, input, model }: StoredSubmission): Replier {
    if (isComposite(input)) {
      if (input.kind === 'blend') return blendReplier(id, input, this);
      return functionReplier(id, input, this, this.config, (entry) =>
        this.registry.log.append(id, { key: `override/${entry}`, level: 'WARNING', entry }),
      );
    }
    if (!model) throw new Refusal(`${id} has not passed Preflight.`, 'conflict');
    const limits = {
      timeoutSeconds: this.config.PADDOCK_CHAT_TIMEOUT_SECONDS,
      maxOutputTokens: this.config.PADDOCK_MAX_OUTPUT_TOKENS,
    };
    return {
      chat: async (conversation, options) => {
        const { best_of = 1 } = options.overrides ?? {};
        if (best_of > 1 && !model.reward) await options.warn?.(noteOnLostBestOf(best_of, id));
        return this.use({
          ...{ id, model, options },
          demand({ generation_params: params }, slots) {
            const completions = model.reward ? candidateSeeds(params).length : 1;
            const maxTokens = params.max_output_tokens;
            return { completions, slots: Math.min(completions, slots), maxTokens };
          },
          work: (inference, chatModel, pace) =>
            chat(inference, chatModel, conversation, { ...limits, ...options, ...pace }),
        });
      },
      complete: (task, options) =>
        this.use({
          // These replies are never picked by a reward model.
          ...{ id, model: { ...model, reward: undefined }, options },
          demand: ({ generation_params }) => ({
            completions: task.n * ('prompts' in task.input ? task.input.prompts.length : 1),
            slots: 1,
            maxTokens: tokenLimit(generation_params, task, limits.maxOutputTokens),
          }),
          work: (inference, textModel, pace) =>
            complete(inference, textModel, task, { ...options, ...limits, ...pace }),
        }),
    };
  }

  /** Battles, functions and blends name no caller, so they never reach a submission held at a gate. */
  private async requireHeldFor(id: string, caller?: Identity): Promise<void> {
    const record = await this.registry.records.get(id);
    const problem = whyNoChat(record, caller);
    if (!problem) return;
    if (isHeld(record)) throw new Refusal(problem, caller ? 'forbidden' : 'conflict');
    const refusal = `Cannot chat with ${id}: it is ${record.status}. ${adviceFor(record, caller)}`;
    throw new Refusal(`${refusal} ${whoStopped(record) ?? ''}`.trimEnd(), 'conflict');
  }

  /** Neither the model nor its reward model can be put to sleep until the reply has ended. */
  private async use<T>(use: Use<T>): Promise<T> {
    const { signal, whileWaking } = use.options;
    const found = await this.servicesOf(use);
    const services = found.map(({ name }) => name);
    // A service may have a new address after any wait.
    const current = async (waited: boolean): Promise<typeof found> =>
      waited ? this.servicesOf(use) : found;
    return this.waker.use({ id: use.id, services, signal, whileWaking }, async (slept) => {
      if (this.purpose === 'chat')
        return this.queue(use, found, (waited) => current(slept || waited));
      if (this.purpose === 'deploy') {
        const work = async (): Promise<T> => use.work(...this.reach(use, await current(true)), {});
        const options = { signal, whileWaiting: whileWaking };
        return this.registry.services.aheadOfUsers(services, work, options);
      }
      // Scoring can take an hour, so it goes past the users' queue, and does not stop it.
      const [direct, model] = this.reach(use, await current(slept));
      const { inference, isPaused } = timedFromFirstToken(direct, whileWaking);
      return use.work(inference, model, { isPaused });
    });
  }

  /** A user's request waits for its share of the service, and for Paddock's own measurements. */
  private queue<T>(
    use: Use<T>,
    found: Services,
    current: (waited: boolean) => Promise<Services>,
  ): Promise<T> {
    const { asker = { key: '' }, timeoutSeconds = Infinity, overrides, signal } = use.options;
    const [{ name, spec }] = found;
    const queue = this.queues.get(name) ?? new Admission(spec.slots);
    this.queues.set(name, queue);
    const limit = asker.waitSeconds ?? this.config.PADDOCK_CHAT_TIMEOUT_SECONDS;
    const request = {
      ...use.demand(served(use.model, spec.context, overrides), spec.slots),
      ...{ id: use.id, key: asker.key, signal, whileWaiting: use.options.whileWaking },
      waitSeconds: Math.min(limit, timeoutSeconds),
      isHeld: () => this.registry.services.isMeasured(found.map((service) => service.name)),
    };
    return queue.run(request, async ({ waited, giveWay, isGivingWay }) => {
      const services = await current(waited);
      const [inference, model] = this.reach(use, services);
      const pace = { atOnce: request.slots, isPaused: isGivingWay };
      const beganAt = Date.now();
      try {
        return await use.work(givingWay(inference, request.slots, giveWay), model, pace);
      } catch (error) {
        if (!(error instanceof Interrupted)) throw error;
        asker.wasInterrupted = true;
        const { name } = services.find(({ url }) => url === error.url) ?? services[0];
        // A service is marked before it is deleted, whereas the status changes only afterwards.
        const service = await this.registry.services.find(name);
        if (!service || service.state === 'deleting') throw new Stopped(use.id);
        await this.registry.deaths.noteInterruption(name, beganAt);
        throw error;
      }
    });
  }

  private async servicesOf<T>({ id, model }: Use<T>): Promise<Services> {
    const held = async (role: 'model' | 'reward'): Promise<Service> => {
      const service = await this.registry.services.findHeld({ submission_id: id, role });
      if (service) return service;
      throw new InferenceError('unreachable', 'it is not running');
    };
    return model.reward ? Promise.all([held('model'), held('reward')]) : [await held('model')];
  }

  private reach<T>(
    { model, options }: Use<T>,
    [own, reward]: Services,
  ): [Inference, CompletionModel] {
    const { inference, context } = this.connect(own, model.facts);
    const picker = reward &&
      model.reward && { ...model.reward, ...this.connect(reward, model.reward.facts) };
    return [inference, { ...served(model, context, options.overrides), picker }];
  }

  private connect(
    service: Service,
    { tokenizer }: ModelFacts,
  ): { inference: Inference; context: number } {
    if (!service.url) throw new InferenceError('unreachable', 'it is not running');
    const { name, url, spec } = service;
    let known = this.connections.get(name);
    if (known?.url !== url) {
      const endpoint = { url, key: this.registry.serviceKey(name) };
      known = { url, inference: engineOf(spec).connect(endpoint, tokenizer) };
      this.connections.set(name, known);
    }
    return { inference: known.inference, context: spec.context };
  }
}

/** Gives way before each completion but the first `admitted`, which have only just been let in. */
function givingWay(
  inference: Inference,
  admitted: number,
  giveWay: () => Promise<void>,
): Inference {
  let begun = 0;
  return {
    ...inference,
    async complete(request, signal) {
      if (++begun > admitted) await giveWay();
      return inference.complete(request, signal);
    },
  };
}

/** Stops the clocks while a completion may be waiting for a slot that a user's reply holds. */
export function timedFromFirstToken(
  inference: Inference,
  whileWaiting: ReplyOptions['whileWaking'] = (wait) => wait,
): { inference: Inference; isPaused: () => boolean } {
  let waits = 0;
  const complete: Inference['complete'] = (request, signal) => {
    let onToken = (): void => {};
    waits++;
    const resume = (): void => void waits--;
    void whileWaiting(new Promise((resolve) => (onToken = resolve))).then(resume, resume);
    const onEach = (): void => (onToken(), request.onToken?.());
    return inference.complete({ ...request, onToken: onEach }, signal).finally(onToken);
  };
  return { inference: { ...inference, complete }, isPaused: () => waits > 0 };
}

function served(model: InspectedModel, context: number, overrides?: Overrides): CompletionModel {
  const { tokenizer, vocabulary_size } = model.facts;
  const { generation_params } = overrides
    ? fitGenerationParams({ ...model.generation_params, ...overrides }, context)
    : model;
  return { ...model, generation_params, tokenizer, vocabulary_size, context };
}
