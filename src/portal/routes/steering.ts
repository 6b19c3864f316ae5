import { setTimeout as sleep } from 'node:timers/promises';
import { mapping, parseOrRefuse, text, label } from '../../platform/input/schema';
import { Refusal } from '../../platform/refusal';
import { type DecisionName, DECISIONS } from '../../submission/gates/messages';
import { MAX_ORDER_TEXT } from '../../submission/messages';
import { recordSchema, type SubmissionRecord } from '../../submission/record';
import { COMMANDS, canResubmit, type Command } from '../../submission/status';
import { requireControl } from '../ownership';
import type { Quota } from '../quota';
import { refuseFolders, takeFields, withHubToken } from '../requests';
import type { Api, Call } from '../route';

const MAX_WAIT_MS = 10_000;
const POLL_MS = 50;

const SUMMARIES: Record<Command | DecisionName, string> = {
  deactivate: 'Stop serving a model, and keep its artifact',
  redeploy: 'Begin to serve an inactive model again',
  evaluate: "Check a deployed model's quality, and score it, again",
  teardown: 'Remove all of a submission but its record and log',
  resubmit: 'Run a failed submission again, under the same id',
  approve: 'Let a submission through the manual gate that it waits at',
  reject: 'Fail a submission at the manual gate that it waits at',
};

interface Instruction {
  reason?: string;
  hubToken?: string;
}

const fields = { reason: text(MAX_ORDER_TEXT).optional() };
const instruction = withHubToken(fields, (given) =>
  parseOrRefuse(mapping(fields), takeFields(given, ['ordered_by']).rest, 'The body'),
);

const decision = mapping({
  gate: label(50),
  reason: text(MAX_ORDER_TEXT).trim().min(1, { error: 'must say why' }),
  ticket: label(50).optional(),
});

export function addSteeringRoutes(api: Api, quota: Quota): void {
  for (const command of COMMANDS) {
    const route = {
      path: `/models/:id/${command}`,
      summary: SUMMARIES[command],
      countsAs:
        command === 'deactivate' || command === 'teardown' ? undefined : ('submit' as const),
      response: recordSchema,
      handle: (call: Call<Instruction | undefined>) => steer(api, quota, command, call),
    };
    api.route({ ...route, method: 'POST', body: instruction });
    if (command !== 'resubmit') api.route({ ...route, method: 'GET', audience: 'key' });
  }
  for (const name of DECISIONS) {
    api.route({
      method: 'POST',
      path: `/models/:id/${name}`,
      summary: SUMMARIES[name],
      audience: 'operator',
      body: decision,
      response: recordSchema,
      handle: ({ caller, id, body }) =>
        api.paddock[name](id, { ...body, ordered_by: caller.developer_uid }),
    });
  }
}

async function steer(
  api: Api,
  quota: Quota,
  command: Command,
  { caller, id: name, body = {}, request, signal }: Call<Instruction | undefined>,
): Promise<SubmissionRecord> {
  const { paddock } = api;
  const before = await paddock.get(name);
  const id = before.submission_id;
  requireControl(caller, before, command);
  if (command === 'resubmit') {
    // The default reward model is the operator's choice, and may be a folder.
    const reward_repo = before.is_custom_reward ? before.reward_repo : null;
    refuseFolders({ model_repo: before.model_repo, reward_repo });
  }
  const order = { ordered_by: caller.developer_uid, reason: body.reason?.trim() || undefined };

  async function sendOrder(): Promise<SubmissionRecord> {
    signal.throwIfAborted();
    let isAccepted = false;
    const sent =
      command === 'resubmit'
        ? paddock.resubmit(id, order, { hubToken: body.hubToken })
        : paddock.steer(id, command, order, () => (isAccepted = true));
    // Ignores the signal: the quota must stay locked until the new status is in the record.
    for (const giveUpAt = Date.now() + MAX_WAIT_MS; ;) {
      const result = await Promise.race([sent, sleep(POLL_MS, undefined)]);
      if (result) return result;
      const now = await paddock.get(id);
      const hasBegun = command === 'redeploy' && now.status === 'pending';
      if (!hasBegun && Date.now() < giveUpAt) continue;
      sent.catch((error) => api.report(error, request));
      const endsLater = isAccepted && (command === 'teardown' || command === 'deactivate');
      if (hasBegun || endsLater) return now;
      throw new Refusal(
        `No worker has begun the order to ${command} ${id}, and it may be lost. Check the status ` +
          'shortly, and give it again if needed. If this keeps happening, tell the operator.',
        'unavailable',
      );
    }
  }

  if (command !== 'resubmit') return sendOrder();
  const addsNothing = async (): Promise<boolean> => !canResubmit(await paddock.get(id));
  return quota.spend(caller, addsNothing, sendOrder);
}
