import type { Command } from 'commander';
import { membersOf } from '../chat/composite';
import { submissionLimits } from '../chat/generation-input';
import type { Findings, SubmissionInput } from '../client';
import { type Config, loadConfig } from '../config';
import { BASE_MODEL_OPTION, readHubToken, tokenOption, type TokenOptions } from './options';
import { printJson, withPaddock, type OutputOptions } from './session';
import { SUBMISSION_ARGUMENT } from './submit';

export function addCheckCommand(program: Command): void {
  program
    .command('check')
    .description('run Preflight alone, with no stack running')
    .argument('<submission>', SUBMISSION_ARGUMENT)
    .option(...BASE_MODEL_OPTION)
    .addOption(tokenOption())
    .option('--json', 'print the findings and the normalized submission as JSON')
    .action(check);
}

async function check(
  argument: string,
  options: OutputOptions & TokenOptions & { baseModel?: string },
): Promise<void> {
  const config = loadConfig();
  const token = readHubToken(options);
  const { readSubmissionArgument, withOptions } = await import('../submission/file.js');
  const given = { base_model: options.baseModel };
  const input = (await withOptions(
    await readSubmissionArgument(argument),
    given,
  )) as SubmissionInput;
  const { isSweep } = await import('../submission/sweep.js');
  if (isSweep(input)) return checkSweep(input, config, token, options);
  const { kindOfInput } = await import('../submission/composite-input.js');
  if (kindOfInput(input) !== 'model') return checkComposite(input, config, options);
  const findings = config.PADDOCK_URL
    ? await withPaddock((paddock) => paddock.check(input, token))
    : await checkLocally(input, config, token);
  if (options.json) return printJson(findings);

  const { describeMemory, describeModel } = await import('../submission/preflight/index.js');
  const { submission, memory, notes, ...model } = findings;
  console.log(describeModel(model));
  if (model.reward) console.log(`Reward model ${describeModel(model.reward)}`);
  console.log(describeMemory(model, memory, submission));
  for (const note of notes.concat(model.engine_warning ?? [])) console.log(`Note: ${note}`);
  console.log('It passes Preflight.');
}

async function checkSweep(
  file: Record<string, unknown>,
  config: Config,
  token: { hubToken?: string },
  { json }: OutputOptions,
): Promise<void> {
  const { checkVersions, describeCount, formatPlan, readSweep } = await import('./sweep/plan.js');
  const sweep = readSweep(file, config);
  if (!json) console.log(describeCount(sweep));
  const findings = config.PADDOCK_URL
    ? await withPaddock((paddock) => checkVersions(sweep, (input) => paddock.check(input, token)))
    : await checkVersions(sweep, (input) => checkLocally(input, config, token));
  if (json) printJson(findings);
  else console.log(`${formatPlan(sweep, findings)}\nEvery version passes Preflight.`);
}

/** For a function or a blend. Its members are not looked up, since that needs the registry. */
async function checkComposite(
  input: unknown,
  config: Config,
  { json }: OutputOptions,
): Promise<void> {
  const { parseAnySubmission } = await import('../submission/composite-input.js');
  const { checkSource } = await import('../submission/preflight/composite.js');
  const submission = parseAnySubmission(input, submissionLimits(config));
  if ('source' in submission) await checkSource(submission.source, config);
  if (json) return printJson({ submission });
  const members = membersOf(submission).join(', ') || 'none';
  console.log(`It is well formed. Its members must be deployed: ${members}.`);
}

/** Not through the SDK, which would create a registry. */
async function checkLocally(
  input: SubmissionInput,
  config: Config,
  token: { hubToken?: string },
): Promise<Findings> {
  const { parseSubmission } = await import('../submission/input.js');
  const { checkSubmission } = await import('../submission/preflight/index.js');
  return checkSubmission(parseSubmission(input, submissionLimits(config)), config, token);
}
