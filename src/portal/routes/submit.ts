import { z } from 'zod';
import { submissionLimits } from '../../chat/generation-input';
import { promptRequest } from '../../chat/openai/messages';
import { shownPromptSchema } from '../../chat/record';
import { engineOf } from '../../engines';
import type { Identity } from '../../platform/access/identity';
import { HubUnavailable } from '../../platform/hub';
import { NOT_A_MAPPING } from '../../platform/input/problems';
import { label, parseOrRefuse, shownAs } from '../../platform/input/schema';
import { Refusal } from '../../platform/refusal';
import {
  blendFields,
  FUNCTION_FIELDS,
  parseBlend,
  parseFunction,
  type AnySubmission,
} from '../../submission/composite-input';
import { findingsSchema } from '../../submission/findings';
import { parseSubmission, type Submission, submissionFields } from '../../submission/input';
import { recordSchema } from '../../submission/record';
import type { Quota } from '../quota';
import { MAX_CHAT_BODY_BYTES, refuseFolders, takeFields, withHubToken } from '../requests';
import type { Api, Call } from '../route';

const idempotencyHeader = label(200).optional();

/** The SDK parses it. */
const chatBody = shownAs(promptRequest);

interface Parsed<T = AnySubmission> {
  submission: T;
  namesDeveloper: boolean;
  hubToken?: string;
  /** The same with the engine that its `platform` names. */
  onPlatform?: Submission;
}

export function addSubmitRoutes(api: Api, quota: Quota): void {
  const { paddock } = api;
  const limits = submissionLimits(api.config);
  const model = withHubToken(submissionFields(limits), (given) => {
    const { taken: platforms, rest } = takeFields(given, ['platform']);
    const submission = parseSubmission(rest, limits);
    refuseFolders(submission);
    if (platforms.length === 0) return parsed(submission, given);
    return {
      ...parsed(submission, given),
      onPlatform: unlessRefused(() => parseSubmission(given, limits)),
    };
  });
  // Chaiverse's clients send `platform` whatever the server has, so it is only a preference.
  const submissionOf = async <T>(caller: Identity, body: Parsed<T>): Promise<T | Submission> => {
    const { onPlatform } = body;
    const canServe = onPlatform && !(await engineOf(onPlatform).whyMissing(api.config));
    return onBehalfOf<T | Submission>(
      caller,
      canServe ? { ...body, submission: onPlatform } : body,
    );
  };
  const explainingOutage =
    ({ model_repo }: Submission, request: Call<unknown>['request']) =>
    (error: unknown): never => {
      if (!(error instanceof HubUnavailable)) throw error;
      api.report(error, request);
      const { host } = new URL(api.config.HF_ENDPOINT);
      throw new Refusal(
        `The hub at ${host} is down or cannot be reached, so ${model_repo} could not be checked. Try again shortly.`,
        'unavailable',
      );
    };

  api.route({
    method: 'POST',
    path: '/models/check',
    summary: 'Run Preflight alone, and record nothing',
    countsAs: 'check',
    body: model,
    response: findingsSchema,
    handle: async ({ caller, body, request, signal }) =>
      paddock
        .check(await submissionOf(caller, body), { hubToken: body.hubToken, signal })
        .catch(explainingOutage(body.submission, request)),
  });

  api.route({
    method: 'POST',
    path: '/models/prompt',
    summary: 'Run Preflight, and show the prompt that a chat request would get',
    countsAs: 'check',
    maxBodyBytes: MAX_CHAT_BODY_BYTES,
    body: z.object({ submission: model, request: chatBody }, { error: NOT_A_MAPPING }),
    response: shownPromptSchema,
    handle: async ({ caller, body: { submission: given, request: body }, request, signal }) =>
      paddock
        .prompt(await submissionOf(caller, given), body as object, {
          hubToken: given.hubToken,
          signal,
        })
        .catch(explainingOutage(given.submission, request)),
  });

  api.route({
    method: 'POST',
    path: '/models/:id/prompt',
    summary: 'Show the prompt that a chat request gets',
    maxBodyBytes: MAX_CHAT_BODY_BYTES,
    body: chatBody,
    response: shownPromptSchema,
    handle: ({ id, body, signal }) => paddock.prompt(id, body as object, { signal }),
  });

  const addRoute = (path: string, summary: string, body: z.ZodType<Parsed>): void =>
    api.route({
      ...{ method: 'POST', path, summary, body, countsAs: 'submit', response: recordSchema },
      headers: { 'Idempotency-Key': "A repeat with the same key returns the first one's record." },
      async handle({ caller, body, request, signal }) {
        const submission = await submissionOf(caller, body);
        const header = request.headers['idempotency-key'];
        const idempotencyKey = parseOrRefuse(idempotencyHeader, header, 'Idempotency-Key');
        const isRepeat = async (): Promise<boolean> =>
          idempotencyKey !== undefined &&
          (await paddock.findSubmitted(submission.developer_uid, idempotencyKey)) !== undefined;
        return quota.spend(caller, isRepeat, () => {
          signal.throwIfAborted();
          return paddock.submit(submission, { hubToken: body.hubToken, idempotencyKey });
        });
      },
    });
  addRoute('/models/submit', 'Submit a model', model);
  addRoute(
    '/models/submit_function',
    'Submit JavaScript that answers by calling other submissions',
    shownAs(z.object(FUNCTION_FIELDS)).transform((given) => parsed(parseFunction(given), given)),
  );
  addRoute(
    '/models/submit_blend',
    'Submit a blend, which draws one member for each reply',
    shownAs(z.object(blendFields(limits))).transform((given) =>
      parsed(parseBlend(given, limits), given),
    ),
  );
}

function parsed<T>(submission: T, given: unknown): Parsed<T> {
  return { submission, namesDeveloper: takeFields(given, ['developer_uid']).taken.length > 0 };
}

function unlessRefused(parse: () => Submission): Submission | undefined {
  try {
    return parse();
  } catch (error) {
    if (error instanceof Refusal) return undefined;
    throw error;
  }
}

function onBehalfOf<T>(caller: Identity, { submission, namesDeveloper }: Parsed<T>): T {
  if (caller.role === 'operator' && namesDeveloper) return submission;
  return { ...submission, developer_uid: caller.developer_uid };
}
