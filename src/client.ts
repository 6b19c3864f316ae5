import { loadConfig, readSettings } from './config';
import { openPaddock } from './sdk/open';
import type { Paddock } from './sdk/paddock';

/** Thrown for bad input, an unknown id, or a command that the submission's status forbids. */
export { Refusal } from './platform/refusal';
/** The `Refusal` of kind `too_many`, with the `retryAfterSeconds` to wait. */
export { TooMany } from './platform/refusal';
/** For a submission's `checks` and `conversations`. */
export { readChecks, readConversations } from './assessments/quality/input';
export type { PromotionOptions } from './arena/aliases/messages';
export type { Alias, AliasChange, Promotion } from './arena/aliases/record';
export type { CheckInput } from './assessments/quality/checks';
export type { Quality, QualityEvidence } from './assessments/quality/record';
export type { AssessedReply, ReplyPage, ReplyQuery } from './assessments/replies';
export type { Findings } from './submission/findings';
export type { RecordPage, Search } from './submission/search';
export type { Identity, KeyInfo } from './platform/access/identity';
export type { AnySubmission, BlendInput, FunctionInput } from './submission/composite-input';
export type { Battle, BattleResult, Feedback, LeaderboardRow, Vote } from './arena/types';
export type { BattleInput, Erasure, Preference, PreferencePage } from './arena/types';
export type { Decision, GateRequest } from './submission/gates/messages';
export type { Order } from './submission/messages';
export type { PruneReport } from './capacity/pruning';
export type { LogLine, SubmissionRecord } from './submission/record';
export type { ScoreEvidence } from './assessments/family-friendly/record';
export type { RetirementReport } from './arena/retirement/rules';
export type { SubmissionInput } from './submission/input';
export type { Conversation } from './chat/conversation';
export type { ShownPrompt } from './chat/record';
export type { ExportOptions, ExportResult } from './export/record';
export type { Status } from './submission/status';
export type { Milestone } from './sdk/following';
export type { Paddock };

/**
 * Opens the installation that the settings name: those in `env`, then those in its home's
 * settings.env. With PADDOCK_URL it works through that portal, and otherwise on this machine.
 */
export async function connect(options: { env?: NodeJS.ProcessEnv } = {}): Promise<Paddock> {
  const variables = [...(await readSettings(options.env))];
  const values = Object.fromEntries(variables.map(([name, { value }]) => [name, value]));
  const config = loadConfig(values);
  for (const [name, { value, source }] of config.PADDOCK_URL ? [] : variables) {
    // The S3 and PostgreSQL clients read their variables from process.env alone.
    if (source !== 'environment' && /^(AWS_|PG)/.test(name)) process.env[name] ??= value;
  }
  return openPaddock(config);
}
