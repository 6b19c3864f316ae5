import { isComposite } from '../chat/composite';
import { submissionLimits } from '../chat/generation-input';
import { OPERATOR } from '../platform/access/identity';
import { fieldWithFolder } from '../platform/hub/reference';
import { Refusal } from '../platform/refusal';
import type { Registry } from '../registry';
import { parseAnySubmission } from '../submission/composite-input';
import type { Submission } from '../submission/input';
import { checkComposite, notesOnBestOf } from '../submission/preflight/composite';
import type { SubmissionRecord } from '../submission/record';
import { checkBaseline } from '../submission/preflight/baseline';
import { canResubmit, explainIllegalMove } from '../submission/status';
import { currentRun, logOf } from './context';
import type { Opened, QuickActivities } from './contract';
import type { Dependencies } from './dependencies';

type Registration = Pick<
  QuickActivities,
  'registerSubmission' | 'adoptSubmission' | 'readSubmission' | 'recordStatus'
>;

export function createRegistration(dependencies: Dependencies): Registration {
  const { config, registry, runtime } = dependencies;
  return {
    async registerSubmission({ input, chain, hub_token_name, idempotency_key }) {
      const submission = parseAnySubmission(input, submissionLimits(config));
      if (isComposite(submission)) await checkComposite(submission, config, registry);
      else if (submission.developer_uid !== OPERATOR) refuseFolders(submission);
      await checkBaseline(submission, registry);
      const execution = { workflow_id: currentRun().workflow_id, chain };
      const id = await registry.submissions.register(submission, execution, {
        maxNameLength: runtime.maxNameLength,
        idempotency_key,
      });
      if (hub_token_name) await registry.hubTokens.claim(hub_token_name, id);
      const notes = isComposite(submission) ? await notesOnBestOf(submission, registry) : [];
      for (const [index, note] of notes.entries()) {
        await logOf(registry, id)(`note/${index}`, note, 'WARNING');
      }
      return open(dependencies, id);
    },

    async adoptSubmission({ submission_id: id, chain, purpose, only_from, hub_token_name }) {
      const stored = await registry.submissions.get(id);
      if (stored.chain !== chain) {
        if (only_from && stored.chain !== only_from) {
          throw new Refusal(`${id} has just been taken over.`);
        }
        if (purpose === 'resubmit' && !canResubmit(stored)) {
          throw new Refusal(explainIllegalMove('resubmit', id, stored.status));
        }
        if (purpose === 'teardown' && (await dependencies.stateOf(stored)) === 'open') {
          throw new Refusal(`${id} has a running workflow. Send that one the teardown update.`);
        }
        if (purpose === 'teardown') await registry.aliases.withdraw(id, 'teardown');
        const execution = { workflow_id: currentRun().workflow_id, chain };
        if (!(await registry.submissions.handOver(id, stored, execution))) {
          throw new Refusal(`Another command took over ${id} at the same moment. Try again.`);
        }
        const wasLive = stored.status !== 'failed' && stored.status !== 'torndown';
        if (wasLive && (await dependencies.stateOf(stored)) === 'closed') {
          const entry = 'Its workflow was terminated from Temporal itself, not through Paddock';
          await logOf(registry, id)('terminated', entry, 'WARNING');
        }
      }
      if (purpose === 'resubmit') await registry.submissions.clearFindings(id);
      else await stopAssessments(registry, id);
      if (hub_token_name) await registry.hubTokens.claim(hub_token_name, id);
      return open(dependencies, id);
    },

    readSubmission: ({ submission_id }) => open(dependencies, submission_id),

    async recordStatus({ submission_id, chain, sequence, ...change }) {
      const teardownAt =
        change.status === 'inactive'
          ? Date.now() + config.PADDOCK_INACTIVE_SECONDS * 1000
          : undefined;
      const fence = { chain, sequence };
      if (
        change.status !== 'pending' &&
        (await registry.submissions.get(submission_id)).chain === chain
      ) {
        await registry.hubTokens.delete(submission_id);
      }
      await registry.submissions.recordStatus(submission_id, fence, { ...change, teardownAt });
      const record = await registry.records.get(submission_id);
      if (change.status !== 'pending' && change.status !== 'deployed') {
        await warnOfLostMember(registry, record);
      }
      return record;
    },
  };
}

/** Children that were terminated with their parent never record their own end. */
async function stopAssessments(registry: Registry, id: string): Promise<void> {
  const { family_friendly, profile } = await registry.records.get(id);
  const ending = { state: 'cancelled', cause: null } as const;
  await registry.quality.change(id, ending);
  if (family_friendly?.state === 'running') {
    await registry.evaluations.close(id, { ...ending, enforced: false });
  }
  if (profile?.state === 'running') {
    await registry.submissions.save(id, 'profile', { ...profile, ...ending });
  }
}

function refuseFolders(submission: Submission): void {
  const field = fieldWithFolder(submission);
  if (!field) return;
  throw new Refusal(
    `${field} is a folder, which only the operator may submit. ` +
      `Upload the model to the hub, or leave out developer_uid.`,
  );
}

async function warnOfLostMember(registry: Registry, record: SubmissionRecord): Promise<void> {
  const { submission_id: id, status, dependents } = record;
  const inactive = status === 'torndown' ? record.inactive_dependents : [];
  if (dependents.length > 0) {
    const entry = `These depend on ${id}, and can no longer call it: ${dependents.join(', ')}`;
    await logOf(registry, id)('dependents', entry, 'WARNING');
  }
  if (inactive.length > 0) {
    const entry = `These are inactive, and may fail to redeploy without ${id}: ${inactive.join(', ')}`;
    await logOf(registry, id)('inactive-dependents', entry, 'WARNING');
  }
  for (const dependent of [...dependents, ...inactive]) {
    await logOf(registry, dependent)('member', `Its member ${id} is now ${status}`, 'WARNING');
  }
}

export async function open(dependencies: Dependencies, id: string): Promise<Opened> {
  return {
    record: await dependencies.registry.records.get(id),
    settings: {
      retry_delay_seconds: dependencies.config.PADDOCK_RETRY_DELAY_SECONDS,
      search_attributes: dependencies.searchAttributes,
    },
  };
}
