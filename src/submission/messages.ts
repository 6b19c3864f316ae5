import { defineSearchAttributeKey } from '@temporalio/common';

/** The optional argument of the updates that steer a submission. Both fields go on the record. */
export interface Order {
  ordered_by?: string;
  reason?: string;
}

export const MAX_ORDER_TEXT = 1000;

/** Begins the id of each update that Paddock sends, to tell it from the `temporal` command's. */
export const OWN_UPDATE_PREFIX = 'paddock-';

export const STATUS_QUERY = 'status';
export const REGISTERED_UPDATE = 'wait_until_registered';
export const SETTLED_UPDATE = 'wait_until_settled';
export const REPORT_UPDATE = 'wait_for_report';
export const WAKE_SIGNAL = 'wake';

/** What the Web UI and the `temporal` command show beside each message. */
export const DESCRIPTIONS = {
  [STATUS_QUERY]: 'The record, with the stage that is running.',
  [REGISTERED_UPDATE]: 'Waits until the submission has an id, and returns the record.',
  [SETTLED_UPDATE]: 'Waits until the submission is no longer pending, and returns the record.',
  [REPORT_UPDATE]: 'Waits for the end of this round, and returns its report.',
  [WAKE_SIGNAL]: 'Has a workflow that waits in the queue ask for its place again.',
  deactivate: 'Stops the service and keeps the artifact. Optional input: {"ordered_by", "reason"}.',
  redeploy: 'Serves an inactive submission again. Optional input: {"ordered_by", "reason"}.',
  evaluate: 'Checks its quality and scores it again. Optional input: {"ordered_by", "reason"}.',
  teardown: 'Stops and deletes everything. Optional input: {"ordered_by", "reason"}.',
  approve: 'Passes the manual gate at which the submission waits. Input: {"gate", "reason"}.',
  reject: 'Fails the manual gate at which the submission waits. Input: {"gate", "reason"}.',
};

/** The types of failure that trying again cannot change. */
export const REFUSAL = 'Refusal';
export const ILLEGAL_MOVE = 'IllegalMove';
export const ATTEMPTS_EXHAUSTED = 'AttemptsExhausted';
export const GATE_FAILED = 'GateFailed';

/** An activity has joined the queue, and is to be called again after `WAKE_SIGNAL`. */
export const QUEUED = 'Waiting';
/** A scoring run began with another judge, or other conversations, than the worker has. */
export const CHANGED_TERMS = 'ChangedTerms';

/** An order came while its workflow was handing over to a new run. Giving it again is safe. */
export const CONTINUING = 'Continuing';

export const SEARCH_ATTRIBUTES = {
  submission_id: defineSearchAttributeKey('PaddockSubmissionId', 'KEYWORD'),
  status: defineSearchAttributeKey('PaddockStatus', 'KEYWORD'),
  developer_uid: defineSearchAttributeKey('PaddockDeveloper', 'KEYWORD'),
  model_repo: defineSearchAttributeKey('PaddockRepo', 'KEYWORD'),
};
