import { describeTexts } from '../arena/erasure-wording';
import {
  type DueTeardown,
  type Leftover,
  type PruneReport,
  judgeSuspect,
  MAX_PRUNED_AT_ONCE,
} from '../capacity/pruning';
import type { NameState } from '../capacity/resources';
import { Refusal } from '../platform/refusal';
import { jobName, profilerName } from '../platform/runtime/names';
import { formatSeconds } from '../platform/units';
import { takeoverId } from '../submission/ids';
import { cancellation } from './context';
import type { LongActivities } from './contract';
import type { Dependencies } from './dependencies';
import { destroyService } from './release';

const STRAY = 'no submission holds it';
const FOREIGN = 'this registry never gave out that name';

export function createPruning(
  dependencies: Dependencies,
): Pick<LongActivities, 'reviewSubmissions' | 'pruneStrays'> {
  const { config, registry, runtime, store } = dependencies;

  /** A profiler's name is reused by its submission, so it is only spent after teardown. */
  async function stateOfService(name: string): Promise<NameState> {
    const base = withoutSuffix(name, profilerName(''));
    const owner = base && (await registry.submissions.findByResourceName(base));
    if (!owner) return registry.services.stateOfName(name);
    return owner.status === 'torndown' && !(await registry.services.find(name)) ? 'spent' : 'taken';
  }

  async function stateOfJob(name: string): Promise<NameState> {
    const artifact = withoutSuffix(name, jobName(''));
    return artifact ? registry.artifacts.stateOfName(artifact) : 'unknown';
  }

  async function expireTexts(
    dryRun: boolean,
    pruned: Leftover[],
    spared: Leftover[],
  ): Promise<void> {
    const seconds = config.PADDOCK_CONVERSATION_RETENTION_SECONDS;
    if (seconds === undefined) return;
    const before = Date.now() - seconds * 1000;
    const expired = await registry.texts.expire(before, { dryRun, signal: cancellation() });
    if (expired.battles + expired.feedback > 0) {
      const reason = `it is over ${formatSeconds(seconds)} old`;
      pruned.push({ kind: 'text', name: `of ${describeTexts(expired)}`, reason });
    }
    if (dryRun) return;
    // In every round, so that one makes up for an earlier round that could not.
    await registry.texts.purge().catch((error: unknown) => {
      if (!(error instanceof Refusal)) throw error;
      const reason = 'another program keeps them in use, so the next round will try again';
      spared.push({ kind: 'text', name: "in the registry's files", reason });
    });
  }

  return {
    async reviewSubmissions({ dry_run, installation = registry.installation }) {
      const keepSeconds = config.PADDOCK_PRUNE_FAILED_SECONDS;
      const pruned: DueTeardown[] = [];
      const spared: Leftover[] = [];
      const isOwn = installation === registry.installation;
      for (const suspect of isOwn ? await registry.suspects(Date.now() - keepSeconds * 1000) : []) {
        if (pruned.length > MAX_PRUNED_AT_ONCE) break;
        cancellation().throwIfAborted();
        const { submission_id: name, chain } = suspect;
        const decision = judgeSuspect(suspect, await dependencies.stateOf(suspect), keepSeconds);
        if (!decision) continue;
        const leftover = { kind: 'submission', name, reason: decision.reason } as const;
        if (decision.action === 'spare') spared.push(leftover);
        else pruned.push({ ...leftover, chain, workflow_id: takeoverId(name, installation) });
      }
      return toReport(!!dry_run, pruned, spared);
    },

    // A name is registered before anything is made under it, and is never given out twice. So a spent
    // name cannot belong to a new submission, even one that races with pruning.
    async pruneStrays({ dry_run, installation = registry.installation }) {
      const pruned: Leftover[] = [];
      const spared: Leftover[] = [];
      const sweep = async (
        kind: Leftover['kind'],
        names: string[],
        stateOf: (name: string) => Promise<NameState>,
        destroy: (name: string) => Promise<void>,
      ): Promise<void> => {
        for (const name of names) {
          if (pruned.length > MAX_PRUNED_AT_ONCE) return;
          cancellation().throwIfAborted();
          const state = await stateOf(name);
          if (state === 'unknown') spared.push({ kind, name, reason: FOREIGN });
          if (state !== 'spent') continue;
          if (!dry_run && pruned.length < MAX_PRUNED_AT_ONCE) await destroy(name);
          pruned.push({ kind, name, reason: STRAY });
        }
      };
      if (installation === registry.installation) {
        // First, so that an outage of the runtime or the store keeps no text past its time.
        await expireTexts(!!dry_run, pruned, spared);
        const { jobs, services } = await runtime.list();
        // Jobs first, since one may still be writing its artifact.
        await sweep('job', jobs, stateOfJob, (name) => runtime.deleteJob(name));
        await sweep('service', services, stateOfService, (name) =>
          destroyService(dependencies, name),
        );
        await sweep(
          'artifact',
          await store.list(),
          (name) => registry.artifacts.stateOfName(name),
          (name) => store.remove(name),
        );
      }
      return toReport(!!dry_run, pruned, spared);
    },
  };
}

function toReport<Pruned extends Leftover>(
  dry_run: boolean,
  pruned: Pruned[],
  spared: Leftover[],
): Omit<PruneReport, 'pruned'> & { pruned: Pruned[] } {
  return {
    dry_run,
    pruned: pruned.slice(0, MAX_PRUNED_AT_ONCE),
    spared: spared.slice(0, MAX_PRUNED_AT_ONCE),
    more: pruned.length > MAX_PRUNED_AT_ONCE,
  };
}

function withoutSuffix(name: string, suffix: string): string | undefined {
  return name.endsWith(suffix) ? name.slice(0, -suffix.length) : undefined;
}
