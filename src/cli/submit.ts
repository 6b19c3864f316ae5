import type { Command } from 'commander';
import type { Paddock, SubmissionInput, SubmissionRecord } from '../client';
import {
  BASE_MODEL_OPTION,
  readHubToken,
  tokenOption,
  type TokenOptions,
  labelsOption,
} from './options';
import { failOnOutcomes, milestoneOf, type VerdictOptions, withVerdictOptions } from './outcomes';
import { printFullRecord, printVerdict, requireServed, showProgress, withPaddock } from './session';

export const SUBMISSION_ARGUMENT =
  "owner/name, a model page's address, a folder, a function's .js file, or a JSON or YAML file";
export const WAIT_OPTION = 'follow it until it is deployed or has failed';

const PREFLIGHT_WAIT_MS = 10_000;

interface Options extends VerdictOptions, TokenOptions {
  label?: string[];
  engine?: string;
  baseModel?: string;
  baseline?: string;
  checks?: string;
  conversations?: string;
  skipProfile?: boolean;
}

export function addSubmitCommand(program: Command): void {
  withVerdictOptions(program.command('submit').option('--wait', WAIT_OPTION))
    .description('submit a model, or every version of a sweep')
    .argument('<submission>', SUBMISSION_ARGUMENT)
    .option('--engine <name>', 'serve it with llama.cpp or vllm')
    .option(...BASE_MODEL_OPTION)
    .option('--baseline <id>', 'compare it with this submission')
    .option('--checks <file>', 'prompts with expectations, as JSON Lines or CSV')
    .option('--conversations <file>', 'held-out chats to measure it on, as JSON Lines')
    .option('--skip-profile', 'do not measure latency and throughput')
    .addOption(labelsOption())
    .addOption(tokenOption())
    .option('--json', 'print the record as JSON; for a sweep, an array')
    .action(async (argument: string, options: Options) => {
      const token = readHubToken(options);
      // Options that contradict each other must be refused before anything is submitted.
      milestoneOf(options);
      const { readSubmissionArgument, withOptions } = await import('../submission/file.js');
      const { withLabels } = await import('../submission/labels.js');
      const { isSweep } = await import('../submission/sweep.js');
      const { engine, baseline, checks, conversations, skipProfile: skip_profile } = options;
      const given = {
        engine,
        base_model: options.baseModel,
        baseline,
        checks,
        conversations,
        skip_profile,
      };
      const own = await withOptions(await readSubmissionArgument(argument), given);
      const input = withLabels(own, options.label ?? []);
      if (isSweep(input)) {
        return (await import('./sweep/submit.js')).submitSweep(input, token, options);
      }
      await withPaddock(async (paddock) =>
        follow(paddock, await paddock.submit(input as SubmissionInput, token), options),
      );
    });
}

/** Even without --wait it waits for Preflight, so that a mistyped repository fails the command. */
export async function follow(
  paddock: Paddock,
  { submission_id: id }: SubmissionRecord,
  options: VerdictOptions,
  after = 0,
): Promise<void> {
  const milestone = milestoneOf(options);
  if (milestone) {
    const record = await paddock.waitUntil(id, milestone, { after, onLine: showProgress });
    await printFullRecord(paddock, record, options);
    if (!failOnOutcomes([record], options)) requireServed(record);
    return;
  }
  const signal = AbortSignal.timeout(PREFLIGHT_WAIT_MS);
  const record = await paddock.waitUntil(id, 'inspected', { signal }).catch(() => paddock.get(id));
  printVerdict(record, options);
  if (!options.json) console.error(`\nFollow it with "paddock logs ${id} --follow".`);
}
