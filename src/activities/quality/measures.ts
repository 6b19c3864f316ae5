// What a quality check asks of a model: its own submission, or the baseline.
import { failuresOf, type Check } from '../../assessments/quality/checks';
import { COMPARED_TOKENS, divergenceOf } from '../../assessments/quality/divergence';
import type { Sample } from '../../assessments/quality/faults';
import { passagesOwner, type Results } from '../../assessments/quality/results';
import { bitsOf, predictPassage, type Reader, type Text } from '../../assessments/quality/text';
import type { Message } from '../../chat/completion';
import type { Conversation } from '../../chat/conversation';
import { InferenceError } from '../../engines/inference';
import { Refusal } from '../../platform/refusal';
import { cancellation } from '../context';
import { causeOfFailedReply, type ChatTarget, reachSubmission } from '../reach-submission';
import { servicesOf } from '../reservations';
import { liveServiceOf, requireService } from '../services';
import type { QualityRun } from './run';

/** The same for every submission and run, so that a check changes only with the model. */
const CHECK_SEED = 1;
/** Unless the submission has a limit of its own. */
export const CHECK_TOKENS = 256;

export async function readText(
  run: QualityRun,
  id: string,
  text: Text,
): Promise<Results['passage'][]> {
  const { artifact } = await run.dependencies.registry.records.get(id);
  return run.complete('passage', text.passages.length, {
    owner: passagesOwner(artifact!, text.digest),
    services: [await asOutage(liveServiceOf(run.dependencies, id))],
    async connect() {
      const reader = await readerOf(run, id);
      return async (at) => {
        const passage = text.passages[at]!;
        const tokens = await predictPassage(reader, passage, 0, cancellation()).catch(
          refuseRejected,
        );
        const bytes = Buffer.byteLength(passage.rest);
        return tokens && { bits: bitsOf(tokens), bytes, tokens: tokens.length };
      };
    },
  });
}

export async function measureDivergence(
  run: QualityRun,
  ids: [reference: string, other: string],
  text: Text,
): Promise<Results['divergence'][]> {
  return run.complete('divergence', text.passages.length, {
    services: await Promise.all(ids.map((id) => asOutage(liveServiceOf(run.dependencies, id)))),
    async connect() {
      const readers = await Promise.all(ids.map((id) => readerOf(run, id)));
      return async (at) => {
        const read = (side: number): ReturnType<typeof predictPassage> =>
          predictPassage(readers[side]!, text.passages[at]!, COMPARED_TOKENS, cancellation()).catch(
            refuseRejected,
          );
        const [reference, other] = [await read(0), await read(1)];
        return reference && other && divergenceOf(reference, other);
      };
    },
  });
}

export async function askForReplies(run: QualityRun, count: number): Promise<Results['reply'][]> {
  return run.complete('reply', count, {
    services: await servicesOf(run.dependencies, run.id),
    async connect() {
      const target = await reach(run, run.id);
      return async (at) => {
        const { conversation, seed, set } = await run.prompt(at);
        return { ...(await sample(run, target, conversation, seed)), set };
      };
    },
  });
}

/** The baseline's replies to the conversations of `own`. */
export async function askBaseline(run: QualityRun, id: string, own: Sample[]): Promise<Sample[]> {
  return run.complete('baseline_reply', own.length, {
    services: await servicesOf(run.dependencies, id),
    async connect() {
      const target = await reach(run, id);
      return async (at) => sample(run, target, own[at]!.conversation, (await run.prompt(at)).seed);
    },
  });
}

/** Sends each prompt as /v1/chat/completions would. */
export async function runChecks(
  run: QualityRun,
  id: string,
  checks: Check[],
): Promise<Results['check'][]> {
  return run.complete(id === run.id ? 'check' : 'baseline_check', checks.length, {
    services: await servicesOf(run.dependencies, id),
    async connect() {
      const target = await reach(run, id);
      return async (at) => {
        const { prompt, system } = checks[at]!;
        const messages: Message[] = [{ role: 'user', content: prompt }];
        if (system) messages.unshift({ role: 'system', content: system });
        const task = { input: { messages }, n: 1, seed: CHECK_SEED, samplers: {} };
        const asked = { number: at + 1, prompt, system };
        try {
          const { choices } = await target.complete(task, CHECK_TOKENS, run.lock.stepAside);
          const reply = choices[0]?.text ?? '';
          return { ...asked, reply, failures: await failuresOf(checks[at]!, reply) };
        } catch (error) {
          const cause = causeOfFailedReply(error);
          return { ...asked, reply: '', error: cause, failures: [`got no reply: ${cause}`] };
        }
      };
    },
  });
}

async function sample(
  { lock }: QualityRun,
  { ask }: ChatTarget,
  conversation: Conversation,
  seed: number,
): Promise<Sample> {
  let surprise: Sample['surprise'];
  try {
    const { model_output: reply, finish_reason } = await ask(conversation, {
      seed,
      whileWaking: lock.stepAside,
      onLogprobs: (tokens) => (surprise = { bits: bitsOf(tokens), tokens: tokens.length }),
    });
    return { conversation, reply, is_cut: finish_reason === 'length', surprise };
  } catch (error) {
    return { conversation, reply: '', error: causeOfFailedReply(error) };
  }
}

function refuseRejected(error: unknown): never {
  if (!(error instanceof InferenceError) || error.kind !== 'rejected') throw error;
  throw new Refusal(`The engine could not read the test text. ${error.message}`);
}

async function reach({ dependencies }: QualityRun, id: string): Promise<ChatTarget> {
  const reached = await asOutage(reachSubmission(dependencies, id, 'assessment'));
  if ('cause' in reached) throw new Error(reached.cause);
  return reached;
}

async function readerOf({ dependencies }: QualityRun, id: string): Promise<Reader> {
  const { registry } = dependencies;
  const name = await asOutage(liveServiceOf(dependencies, id));
  const { tokenizer } = (await registry.submissions.getInspected(id)).model.facts;
  return {
    inference: await requireService(dependencies, name, tokenizer),
    tokenizer,
    context: (await registry.services.get(name)).spec.context,
  };
}

/** A baseline that is being deactivated loses its service before its status. The retry sees both. */
function asOutage<T>(reaching: Promise<T>): Promise<T> {
  return reaching.catch((error: unknown) => {
    throw error instanceof Refusal ? new Error(error.message) : error;
  });
}
