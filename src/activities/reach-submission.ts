import type { Purpose } from '../capacity/residency-plan';
import type { WhileWaking } from '../capacity/stopwatch';
import { chat, complete, type ChatOptions, type ChatReply, type Reward } from '../chat';
import type { CompletionResult, CompletionTask } from '../chat/completion';
import { isComposite } from '../chat/composite';
import type { Conversation } from '../chat/conversation';
import { DEFAULT_GENERATION_PARAMS } from '../chat/generation';
import { TemplateFailure } from '../chat/template/render';
import { InferenceError } from '../engines/inference';
import { Refusal } from '../platform/refusal';
import { Repliers, timedFromFirstToken } from '../submission/repliers';
import { cancellation } from './context';
import type { Dependencies } from './dependencies';
import { liveServiceOf, reachService } from './services';

export type Chat = (
  conversation: Conversation,
  options?: Partial<ChatOptions> & { whileWaking?: WhileWaking },
) => Promise<ChatReply>;

export interface ChatTarget {
  ask: Chat;
  /** As /v1 does. `maxTokens` applies unless the submission has a limit of its own. */
  complete(
    task: CompletionTask,
    maxTokens: number,
    whileWaking: WhileWaking,
  ): Promise<CompletionResult>;
  /** Whether one of its own services has died, with no user's request in flight since then. */
  hasDied: (sinceEpochMs: number) => Promise<boolean>;
}

/**
 * Connects to a submission of any kind, by the path that users' chats take. The caller has reserved
 * the submission's own services. Members are reserved for `purpose` as they are called.
 */
export async function reachSubmission(
  dependencies: Dependencies,
  id: string,
  purpose: Purpose,
): Promise<ChatTarget | { cause: string }> {
  const { config, registry, runtime } = dependencies;
  const stored = await registry.submissions.get(id);
  const limited = (task: CompletionTask, max_tokens: number): CompletionTask => {
    const own =
      stored.model?.generation_params ?? ('override' in stored.input && stored.input.override);
    const usual = DEFAULT_GENERATION_PARAMS.max_output_tokens;
    return own && (own.max_output_tokens ?? usual) !== usual ? task : { ...task, max_tokens };
  };
  if (!isComposite(stored.input)) {
    const service = await liveServiceOf(dependencies, id);
    const reached = await reachService(dependencies, service, stored.model?.facts.tokenizer);
    if ('cause' in reached) return reached;
    const own = [service];
    let picker: Reward | undefined;
    if (stored.model?.reward) {
      const held = await registry.services.findHeld({ submission_id: id, role: 'reward' });
      if (!held) throw new Refusal(`${id} has no service for its reward model. Deploy it first.`);
      const reward = await reachService(
        dependencies,
        held.name,
        stored.model.reward.facts.tokenizer,
      );
      if ('cause' in reward) return reward;
      picker = { ...stored.model.reward, inference: reward.inference, context: held.spec.context };
      own.push(held.name);
    }
    const hasDied = async (since: number): Promise<boolean> => {
      const isToBlame = async (name: string): Promise<boolean> =>
        !(await runtime.isServiceUp(name)) && !(await registry.deaths.wasInterrupted(name, since));
      return (await Promise.all(own.map(isToBlame))).includes(true);
    };
    const { model } = await registry.submissions.getInspected(id);
    const chatModel = { ...model, tokenizer: model.facts.tokenizer, picker };
    const defaults = {
      timeoutSeconds: config.PADDOCK_CHAT_TIMEOUT_SECONDS,
      signal: cancellation(),
    };
    const ask: Chat = (conversation, options) => {
      // Scoring does not hold users back, so it may have to wait for one of their slots.
      const { inference, isPaused } =
        purpose === 'deploy'
          ? { ...reached, isPaused: undefined }
          : timedFromFirstToken(reached.inference);
      return chat(inference, chatModel, conversation, { ...defaults, ...options, isPaused }).catch(
        (error: unknown) => {
          // A conversation that its template cannot write counts as one failed reply.
          throw error instanceof TemplateFailure
            ? new InferenceError('rejected', error.message)
            : error;
        },
      );
    };
    const completeTask: ChatTarget['complete'] = async (task, maxTokens) => {
      const { inference, isPaused } = timedFromFirstToken(reached.inference);
      const { context } = (await registry.services.get(service)).spec;
      const served = { ...chatModel, context, vocabulary_size: model.facts.vocabulary_size };
      const limits = { ...defaults, isPaused, maxOutputTokens: config.PADDOCK_MAX_OUTPUT_TOKENS };
      return complete(inference, served, limited(task, maxTokens), limits).catch(refusalAsResult);
    };
    return { ask, complete: completeTask, hasDied };
  }

  const replier = new Repliers(config, registry, purpose).of(stored);
  const signal = cancellation();
  return {
    ask: (conversation, options) =>
      replier.chat(conversation, { signal, ...options }).catch(refusalAsResult),
    complete: (task, maxTokens, whileWaking) =>
      replier.complete(limited(task, maxTokens), { signal, whileWaking }).catch(refusalAsResult),
    hasDied: () => Promise.resolve(false),
  };
}

/** A reply that the model cannot give is a result. A service that is down is an outage. */
export function causeOfFailedReply(error: unknown): string {
  if (!(error instanceof InferenceError) || error.kind === 'unreachable') throw error;
  return error.message;
}

/** A reply that is refused is a result to count, and no outage. */
function refusalAsResult(error: unknown): never {
  if (!(error instanceof Refusal)) throw error;
  if (error.kind === 'unavailable') throw new Error(error.message);
  throw new InferenceError('rejected', error.message);
}
