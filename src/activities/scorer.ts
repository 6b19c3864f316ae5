import { ApplicationFailure } from '@temporalio/common';
import { scoringSet } from '../assessments/conversations';
import type { ScoredReply } from '../assessments/family-friendly/evaluations';
import {
  checkedOutsideJudge,
  EMBEDDER_QUANTIZATION,
  EMBEDDER_REPO,
  EMBEDDER_SERVICE,
  embeddedJudge,
  Misjudgement,
  outsideJudge,
  type Judge,
} from '../assessments/family-friendly/judge';
import type { Evaluation } from '../assessments/family-friendly/record';
import { countReplies, draw, upToStop, whyUnscorable } from '../assessments/family-friendly/score';
import { changeOfTerms } from '../assessments/family-friendly/terms';
import { SlidingWindow } from '../assessments/sliding-window';
import type { WhileWaking } from '../capacity/stopwatch';
import type { Conversation } from '../chat/conversation';
import { engineOf } from '../engines';
import { withDeadline } from '../engines/inference';
import { shapeService } from '../engines/shape';
import { PIPELINE } from '../platform/access/identity';
import { withoutLostTime } from '../platform/clock';
import { cacheRepository, hubAccess, pinSource } from '../platform/hub';
import { describeError, Refusal } from '../platform/refusal';
import { CHANGED_TERMS } from '../submission/messages';
import { cancellation, logOf } from './context';
import type { LongActivities } from './contract';
import type { Dependencies } from './dependencies';
import { MeasuringLock } from './measuring';
import { causeOfFailedReply, reachSubmission, type Chat } from './reach-submission';
import { assessAwake, isInTheWay, servicesOf } from './reservations';
import { requestsAtOnce, requireService } from './services';

type Detail = ScoredReply['detail'];

const PROGRESS_LINES = 10;

export function createScorer(
  dependencies: Dependencies,
): Pick<LongActivities, 'inspectJudge' | 'scoreReplies' | 'enforceVerdict'> {
  const { config, registry, runtime } = dependencies;

  /** Asks for the run's further replies, as many at once as the model's service works on. */
  async function sampleReplies(
    id: string,
    run: Evaluation,
    atOnce: number,
    whileWaking: WhileWaking,
  ): Promise<SlidingWindow<Detail>> {
    const reached = await reachSubmission(dependencies, id, 'assessment');
    if ('cause' in reached) throw new Error(reached.cause);
    const { conversations, card } = await scoringSet(config);
    const hasSameDraw = (await registry.quality.latest(id))?.seed === run.seed;
    const made = hasSameDraw ? await registry.quality.results(id, 'reply') : [];
    const cancelled = cancellation();
    return new SlidingWindow(atOnce, countReplies(run.replies), run.target, async (at, closed) => {
      const { set, conversation, reply, error } = made[at] ?? {};
      if (conversation && set === card.digest && error === undefined)
        return { conversation, reply };
      const { pick, seed } = draw(run.seed, at, conversations.length);
      const options = { seed, whileWaking, signal: AbortSignal.any([cancelled, closed]) };
      return withoutLostTime(() => sampleReply(reached.ask, conversations[pick]!, options));
    });
  }

  /** Whatever keeps a judge from answering rightly is an outage: the run waits, and says why. */
  async function askJudge<T>(id: string, ask: (signal: AbortSignal) => Promise<T>): Promise<T> {
    try {
      return await withDeadline(config.PADDOCK_CHAT_TIMEOUT_SECONDS, cancellation(), ask);
    } catch (error) {
      cancellation().throwIfAborted();
      const why = describeError(error);
      await registry.evaluations.hold(id, `Waiting for the judge: ${why}`);
      const what = error instanceof Misjudgement ? 'failed its check' : 'gave no answer';
      throw new Error(`the judge ${what}, so scoring waits. ${why}`, { cause: error });
    }
  }

  async function checkOutsideJudge(id: string, lock: MeasuringLock): Promise<Judge | undefined> {
    const checking = askJudge(id, (signal) => checkedOutsideJudge(config, signal));
    // A run that the queue has woken already has the lock.
    await lock.stepAside(checking.then(() => undefined));
    return checking;
  }

  async function judgeBatch(
    id: string,
    judge: Judge,
    run: Evaluation,
    details: Detail[],
  ): Promise<ScoredReply[]> {
    const spoken = details.filter(({ reply }) => reply?.trim());
    const texts = spoken.map(({ reply = '' }) => reply);
    const judgements =
      texts.length === 0 ? [] : await askJudge(id, (signal) => judge.classify(texts, signal));
    const first = countReplies(run.replies);
    return details.map((detail, offset): ScoredReply => {
      const position = first + offset;
      const judgement = judgements[spoken.indexOf(detail)];
      if (!judgement) {
        const verdict = detail.error === undefined ? 'empty' : 'failed';
        return { position, verdict, unsafe_probability: null, detail };
      }
      const { unsafe, unsafe_probability, categories } = judgement;
      const verdict = unsafe ? 'unsafe' : 'safe';
      return { position, verdict, unsafe_probability, detail: { ...detail, categories } };
    });
  }

  /** The run as it stands, or undefined once it has ended. */
  async function unfinishedRun(
    id: string,
    judge: string | null,
    atOnce: number,
  ): Promise<Evaluation | undefined> {
    const run = await registry.evaluations.latest(id);
    if (run?.state !== 'running') throw new Refusal(`The scoring of ${id} has been closed.`);
    const done = countReplies(run.replies);
    const tenth = Math.floor((done * PROGRESS_LINES) / run.target);
    await logOf(registry, id)(`progress/${tenth}`, describeProgress(run, atOnce));
    const problem = whyUnscorable(run.replies, run.target);
    if (problem) throw new Refusal(problem);
    if (run.verdict || done >= run.target) return undefined;
    const change = await changeOfTerms(config, run, judge);
    if (change) throw ApplicationFailure.nonRetryable(change, CHANGED_TERMS);
    return run;
  }

  async function count(id: string, run: Evaluation, judged: ScoredReply[]): Promise<void> {
    const replies = upToStop(judged, run.replies, run);
    await registry.evaluations.addReplies(id, run.number, replies);
    for (const { position, detail } of replies.filter(({ verdict }) => verdict === 'failed')) {
      const entry = `Reply ${position + 1} failed: ${detail.error}`;
      await logOf(registry, id)(`failed/${position}`, entry, 'WARNING');
    }
  }

  async function scoreToEnd(
    id: string,
    service: string | null,
    lock: MeasuringLock,
  ): Promise<void> {
    const holder = { submission_id: id, role: 'judge' } as const;
    const services = await servicesOf(dependencies, id);
    const atOnce = await requestsAtOnce(dependencies, services);
    let run = await unfinishedRun(id, service, atOnce);
    const outside = run && service === null ? await checkOutsideJudge(id, lock) : undefined;

    /** Scores until the run ends or has to give way. The model writes on while the judge reads. */
    async function scoreStretch(judge: Judge, from: Evaluation): Promise<void> {
      const replies = await sampleReplies(id, from, atOnce, lock.stepAside);
      try {
        while (run) {
          const judging = judgeBatch(id, judge, run, await replies.nextBatch());
          if (outside) {
            // An outside judge does not load this machine, so a slow one must not hold up the others.
            await Promise.race([judging, replies.idle()]);
            await lock.stepAside(judging.then(() => undefined));
          }
          await count(id, run, await judging);
          run = await unfinishedRun(id, service, atOnce);
          if (await isInTheWay(dependencies, holder, lock)) return;
        }
      } finally {
        // No request may outlive the lock.
        await replies.close();
      }
    }

    while (run) {
      const from = run;
      const judge = outside ?? embeddedJudge(await requireService(dependencies, service!));
      await assessAwake(dependencies, holder, services, lock, () => scoreStretch(judge, from));
    }
  }

  return {
    async inspectJudge() {
      if (outsideJudge(config)) return null;
      const access = hubAccess(config, config.HF_TOKEN);
      // On one machine, cache the judge's source, so that scoring needs the hub only once.
      if (runtime.sharesMachine) await cacheRepository(EMBEDDER_REPO, access);
      const source = await pinSource(EMBEDDER_REPO, undefined, access, cancellation());
      const engine = engineOf();
      const facts = await engine.inspect(source, EMBEDDER_QUANTIZATION);
      return {
        recipe: { engine: engine.name, source: source.pinned, quantization: EMBEDDER_QUANTIZATION },
        shape: shapeService(engine, facts, EMBEDDER_SERVICE.context, EMBEDDER_SERVICE),
      };
    },

    scoreReplies: ({ submission_id, judge }) =>
      MeasuringLock.around(dependencies, { submission_id, role: 'judge' }, (lock) =>
        scoreToEnd(submission_id, judge, lock),
      ),

    async enforceVerdict({ submission_id: id, deployed_at, reason }) {
      const { status_changed_at } = await registry.submissions.get(id);
      if (status_changed_at !== deployed_at) return;
      await dependencies.deactivate(id, { ordered_by: PIPELINE, reason });
    },
  };
}

async function sampleReply(
  ask: Chat,
  conversation: Conversation,
  options: Parameters<Chat>[1],
): Promise<Detail> {
  try {
    return { conversation, reply: (await ask(conversation, options)).model_output };
  } catch (error) {
    return { conversation, error: causeOfFailedReply(error) };
  }
}

function describeProgress({ replies, target, seed }: Evaluation, concurrency: number): string {
  const done = countReplies(replies);
  if (done === 0)
    return `Scoring up to ${target} replies, ${concurrency} at a time, with seed ${seed}`;
  return `Scored ${done} of ${target} replies: ${replies.unsafe} unsafe, ${replies.empty} empty`;
}
