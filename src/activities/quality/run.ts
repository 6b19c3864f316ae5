import { scoringSet } from '../../assessments/conversations';
import { draw } from '../../assessments/family-friendly/score';
import type { Quality } from '../../assessments/quality/record';
import type { Kind, Results } from '../../assessments/quality/results';
import type { Conversation } from '../../chat/conversation';
import { withoutLostTime } from '../../platform/clock';
import { fingerprint } from '../../platform/fingerprint';
import { Refusal } from '../../platform/refusal';
import type { StoredSubmission } from '../../submission/queries/submissions';
import type { Dependencies } from '../dependencies';
import { MeasuringLock } from '../measuring';
import { assessAwake, isInTheWay } from '../reservations';
import { requestsAtOnce } from '../services';

interface Work<Result> {
  /** Whose results they are, if not this submission's. */
  owner?: string;
  /** These stay awake while it works. */
  services: string[];
  connect(): Promise<(position: number) => Promise<Result>>;
}

/** One activity's hold on a quality check. Each result is stored as it comes, so a retry goes on. */
export class QualityRun {
  readonly id: string;

  private constructor(
    readonly dependencies: Dependencies,
    readonly submission: StoredSubmission,
    public quality: Quality,
    readonly lock: MeasuringLock,
  ) {
    this.id = submission.submission_id;
  }

  static around<T>(
    dependencies: Dependencies,
    submission_id: string,
    work: (run: QualityRun) => Promise<T>,
  ): Promise<T> {
    return MeasuringLock.around(dependencies, { submission_id, role: 'quality' }, async (lock) => {
      const stored = await dependencies.registry.submissions.get(submission_id);
      if (stored.quality?.state !== 'running') {
        throw new Refusal(`The quality check of ${submission_id} has been closed.`);
      }
      return work(new QualityRun(dependencies, stored, stored.quality, lock));
    });
  }

  async record(change: Partial<Quality>): Promise<void> {
    await this.dependencies.registry.quality.change(this.id, change);
    this.quality = { ...this.quality, ...change };
  }

  /** The first `count` results of a kind, after making those that are missing. */
  async complete<K extends Kind>(
    kind: K,
    count: number,
    work: Work<Results[K]>,
  ): Promise<Results[K][]> {
    const { dependencies, lock } = this;
    const { owner = this.id, services } = work;
    const results = await dependencies.registry.quality.results(owner, kind);
    const missing = Array.from({ length: count }, (_, at) => at).filter(
      (at) => results[at] === undefined,
    );
    const holder = { submission_id: this.id, role: 'quality' } as const;
    const stretch = async (): Promise<void> => {
      const make = await work.connect();
      const length = await requestsAtOnce(dependencies, services);
      let hasFailed = false;
      const keepBusy = async (): Promise<void> => {
        for (let at = missing.shift(); at !== undefined; at = missing.shift()) {
          const result = (results[at] = await withoutLostTime(() => make(at)));
          await dependencies.registry.quality.put(owner, kind, at, result);
          if (hasFailed || (await isInTheWay(dependencies, holder, lock))) return;
        }
      };
      const workers = Array.from({ length }, () =>
        keepBusy().catch((error: unknown) => {
          hasFailed = true;
          throw error;
        }),
      );
      // No request may outlive the lock.
      await Promise.allSettled(workers);
      await Promise.all(workers);
    };
    while (missing.length > 0) await assessAwake(dependencies, holder, services, lock, stretch);
    return results.slice(0, count) as Results[K][];
  }

  /** The conversation and sampling seed of its nth reply. They are scoring's too, for the same seed and set. */
  async prompt(
    position: number,
  ): Promise<{ conversation: Conversation; seed: number; set: string }> {
    const own = this.submission.input.conversations;
    if (own) {
      const { seed } = draw(this.quality.seed, position, own.length);
      const conversation = upToLastUserTurn(own[position % own.length]!);
      return { conversation, seed, set: fingerprint(JSON.stringify(conversation), 12) };
    }
    const { card, conversations } = await scoringSet(this.dependencies.config);
    const { pick, seed } = draw(this.quality.seed, position, conversations.length);
    return { conversation: conversations[pick]!, seed, set: card.digest };
  }
}

function upToLastUserTurn(conversation: Conversation): Conversation {
  const { chat_history, bot_name } = conversation;
  const last = chat_history.findLastIndex(({ sender }) => sender !== bot_name);
  return { ...conversation, chat_history: chat_history.slice(0, last + 1) };
}
