import type { ArenaDependencies } from '../arena/battle';
import type { LocalArena } from '../arena/types';
import { isComposite } from '../chat/composite';
import type { Config } from '../config';
import type { Identity } from '../platform/access/identity';
import { Refusal } from '../platform/refusal';
import type { ArtifactStore } from '../platform/store';
import { openRegistry } from '../registry';
import type { SubmissionLimits } from '../submission/input';
import type { Order } from '../submission/messages';
import { checkBaseline } from '../submission/preflight/baseline';
import type { ChatWatcher } from './chat-report';
import type { Chats } from './chatting';
import type { Commands } from './commands';
import { waitUntil } from './following';
import { withAliases } from './local-aliases';
import type { LocalPaddock } from './paddock';

/** Temporal's client, the chat path and Preflight load on first use, so that a read starts quickly. */
export async function connectLocal(config: Config, caller?: Identity): Promise<LocalPaddock> {
  const registry = await openRegistry(config);
  let connecting: Promise<Commands> | undefined;
  let chatting: Promise<Chats> | undefined;
  let storing: Promise<ArtifactStore> | undefined;
  const commands = (): Promise<Commands> =>
    (connecting ??= import('./commands.js')
      .then(({ Commands }) => Commands.connect(config, registry))
      .catch((error) => {
        connecting = undefined;
        throw error;
      }));
  const commandsFor = async (id: string, order: Order): Promise<Commands> => {
    (await import('./failures.js')).checkOrder(order);
    await registry.submissions.get(id);
    return commands();
  };
  const steer: LocalPaddock['steer'] = async (id, command, order, onAccepted) =>
    (await commandsFor(id, order)).steer(id, command, order, onAccepted);
  const watchers = new Set<ChatWatcher>();
  const chats = (): Promise<Chats> =>
    (chatting ??= import('./chatting.js').then(
      ({ Chats }) => new Chats(config, registry, watchers),
    ));
  const openExport: LocalPaddock['openExport'] = async (id) => {
    storing ??= import('../platform/store/index.js').then(({ openStore }) => openStore(config));
    const store = await storing;
    return (await import('../export/index.js')).openExport(registry, store, id);
  };
  const limits = async (): Promise<SubmissionLimits> =>
    (await import('../chat/generation-input.js')).submissionLimits(config);

  const paddock: Omit<LocalPaddock, 'aliases'> = {
    installation: registry.installation,
    keys: registry.keys,
    access: registry.keys,
    arena: lazyArena({
      ...{ config, registry },
      async reply(id, conversation, signal, whileWaking, voter, onReply) {
        const waitSeconds = config.PADDOCK_BATTLE_REPLY_SECONDS;
        const options = { signal, whileWaking, waitSeconds, keyId: voter };
        const reply = await (await chats()).reply(id, conversation, options);
        onReply(reply);
        return reply.model_output;
      },
    }),

    async check(input, options = {}) {
      const { parseSubmission } = await import('../submission/input.js');
      const { checkSubmission } = await import('../submission/preflight/index.js');
      return checkSubmission(parseSubmission(input, await limits()), config, options);
    },
    async prompt(submission, body, options = {}) {
      const { checkPrompt, promptOf } = await import('../submission/preflight/index.js');
      if (typeof submission === 'string') {
        const { model } = await registry.submissions.get(submission);
        if (model) return promptOf(model, body, options.signal);
        throw new Refusal(
          `${submission} has no prompt. Name a model that has passed Preflight.`,
          'conflict',
        );
      }
      const { parseSubmission } = await import('../submission/input.js');
      return checkPrompt(parseSubmission(submission, await limits()), body, config, options);
    },
    async submit(input, options = {}) {
      const { parseAnySubmission } = await import('../submission/composite-input.js');
      const { leaveDefaultsToWorker } = await import('../submission/input.js');
      const submission = parseAnySubmission(input, await limits());
      if ('generation_params' in submission) leaveDefaultsToWorker(submission, input);
      // The workflow checks too. Here, a refusal keeps its fields and starts nothing.
      if (isComposite(submission)) {
        const { checkComposite } = await import('../submission/preflight/composite.js');
        await checkComposite(submission, config, registry);
      }
      await checkBaseline(submission, registry);
      return (await commands()).submit(submission, options);
    },
    findSubmitted: async (developer, key) =>
      (await registry.submissions.findByKey(developer, key))?.submission_id,

    get: (id) => registry.records.get(id),
    input: async (id) => (await registry.submissions.get(id)).input,
    list: (filter) => registry.records.list(filter),
    summaries: (filter) => registry.records.summaries(filter),
    search: (search) => registry.records.search(search),
    labels: (part) => registry.labels(part),
    async logs(id, { after } = {}) {
      await registry.submissions.get(id);
      return registry.log.read(id, after);
    },
    async evaluations(id, { run } = {}) {
      await registry.submissions.get(id);
      return registry.evaluations.evidence(id, run);
    },
    quality: async (id) =>
      (await import('../assessments/quality/evidence.js')).qualityEvidence(registry, id),
    async replies(id, query = {}) {
      await registry.submissions.get(id);
      return registry.replies(id, query);
    },
    openExport,
    export: async (id, folder, options) =>
      (await import('../export/save.js')).saveExport(await openExport(id), folder, options),
    waitUntil: (id, milestone, options = {}) => waitUntil(registry, id, milestone, options),
    follow: (id, options) => registry.changes.follow(id, options),

    chat: async (id, conversation, options) =>
      (await chats()).reply(id, conversation, { caller, ...options }),
    complete: async (id, task, options) => (await chats()).complete(id, task, options),
    watchChats(watcher) {
      watchers.add(watcher);
      return () => void watchers.delete(watcher);
    },

    steer,
    deactivate: (id, order = {}) => steer(id, 'deactivate', order),
    redeploy: (id, order = {}) => steer(id, 'redeploy', order),
    evaluate: (id, order = {}) => steer(id, 'evaluate', order),
    teardown: (id, order = {}) => steer(id, 'teardown', order),
    resubmit: async (id, order = {}, options = {}) =>
      (await commandsFor(id, order)).resubmit(id, order, options),
    approve: async (id, decision) =>
      (await commandsFor(id, decision)).decide(id, 'approve', decision),
    reject: async (id, decision) =>
      (await commandsFor(id, decision)).decide(id, 'reject', decision),
    retire: async ({ dryRun = false } = {}) => (await commands()).runRound('retirement', dryRun),
    prune: async ({ dryRun = false } = {}) => (await commands()).runRound('pruning', dryRun),
    async close() {
      await (await connecting?.catch(() => undefined))?.close();
      await (await chatting?.catch(() => undefined))?.close();
      (await storing?.catch(() => undefined))?.close();
      await registry.close();
    },
  };
  return withAliases(paddock, registry, commands);
}

/** The arena's code loads on first use, so that other reads start quickly. */
function lazyArena(dependencies: ArenaDependencies): LocalArena {
  let loading: Promise<LocalArena> | undefined;
  const arena = (): Promise<LocalArena> =>
    (loading ??= import('../arena/index.js').then(({ createArena }) => createArena(dependencies)));
  return {
    battle: async (...given) => (await arena()).battle(...given),
    vote: async (...given) => (await arena()).vote(...given),
    result: async (...given) => (await arena()).result(...given),
    votes: async (...given) => (await arena()).votes(...given),
    leaderboard: async (...given) => (await arena()).leaderboard(...given),
    submitted: async (...given) => (await arena()).submitted(...given),
    addFeedback: async (...given) => (await arena()).addFeedback(...given),
    feedback: async (...given) => (await arena()).feedback(...given),
    preferences: async (...given) => (await arena()).preferences(...given),
    leftOut: async (...given) => (await arena()).leftOut(...given),
    eraseUser: async (...given) => (await arena()).eraseUser(...given),
    eraseWithoutUserId: async (...given) => (await arena()).eraseWithoutUserId(...given),
  };
}
