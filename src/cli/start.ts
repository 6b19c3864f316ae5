import path from 'node:path';
import type { Command } from 'commander';
import type { Paddock, SubmissionRecord } from '../client';
import { loadConfig, type Config } from '../config';
import { OPERATOR } from '../platform/access/identity';
import { COMMAND_PATH } from '../platform/paths';
import { Refusal } from '../platform/refusal';
import type { StackInfo } from '../stack/lifecycle';
import { fullReport, localEnv, printable, showProgress, withPaddock } from './session';

export const EXAMPLE = 'HuggingFaceTB/SmolLM2-135M-Instruct';
const FALLBACK_EXAMPLE = 'distilbert/distilgpt2';
const QUESTION = 'What should I see on a first visit to Paris?';
const INTERRUPTED_EXIT_CODE = 130;

export function addStartCommand(program: Command): void {
  program
    .command('start')
    .description('start everything, take an example model through the pipeline, and stay up')
    .option('--once', 'shut down after the report')
    .action(async ({ once }: { once?: boolean }) => {
      const config = loadConfig(localEnv());
      const { runInForeground } = await import('../stack/foreground.js');
      const ending = await runInForeground(
        config,
        console.error,
        (stack, signal) =>
          withPaddock(async (paddock) => {
            console.error(`Watch it in the portal: ${stack.sign_in_url}`);
            const record = await runExample(paddock, config, signal);
            await showResult(paddock, record, stack, { stays: !once, signal });
          }, config),
        { stay: !once },
      );
      // A download that Ctrl-C cut short would keep the process alive.
      if (ending === 'interrupted') process.exit(INTERRUPTED_EXIT_CODE);
    });
}

/** Submits the example, unless an earlier start has, and waits for its assessments. */
async function runExample(
  paddock: Paddock,
  config: Config,
  signal: AbortSignal,
): Promise<SubmissionRecord> {
  const earlier = (await paddock.list({ developer_uid: OPERATOR })).find(
    ({ model_repo, status }) =>
      [EXAMPLE, FALLBACK_EXAMPLE].includes(model_repo) &&
      (status === 'pending' || status === 'deployed'),
  );
  const { submission_id: id } =
    earlier ?? (await paddock.submit({ model_repo: await downloadExample(config) }));
  // One that release 0.1 deployed has had no quality check.
  if (earlier?.status === 'deployed' && !earlier.quality) await paddock.evaluate(id);
  if (earlier) console.error(`${id} is ${earlier.status} from an earlier start.`);
  const after = earlier ? (await paddock.logs(id)).length : 0;
  return paddock.waitUntil(id, 'assessed', { after, onLine: showProgress, signal });
}

async function downloadExample(config: Config): Promise<string> {
  const { cacheRepository, hubAccess } = await import('../platform/hub/index.js');
  const download = async (repo: string): Promise<string> => {
    await cacheRepository(repo, hubAccess(config, config.HF_TOKEN), console.error);
    return repo;
  };
  return download(EXAMPLE).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    console.error(`The hub does not serve ${EXAMPLE}, so the example is ${FALLBACK_EXAMPLE}.`);
    return download(FALLBACK_EXAMPLE);
  });
}

async function showResult(
  paddock: Paddock,
  record: SubmissionRecord,
  stack: StackInfo,
  { stays, signal }: { stays: boolean; signal: AbortSignal },
): Promise<void> {
  const id = record.submission_id;
  console.log(`\n${await fullReport(paddock, record)}\n`);
  if (record.status !== 'deployed') throw new Error(`The example is ${record.status}.`);

  const chat_history = [{ sender: 'user', message: QUESTION }];
  const { model_output } = await paddock.chat(id, { chat_history }, { signal });
  console.log(`Sample reply\n  User: ${QUESTION}\n  Bot: ${printable(model_output)}\n`);
  console.log(`Sign in to the portal: ${stack.sign_in_url}`);
  if (stack.temporal_ui_url) console.log(`Temporal Web UI: ${stack.temporal_ui_url}`);
  if (stays) console.log(`Chat from another terminal: ${commandFromHere()} chat ${id}`);
  else if (
    !record.quality?.health ||
    record.family_friendly_score === null ||
    record.latencies === null
  ) {
    throw new Error('The example was deployed, but its report is not complete.');
  }
}

/** In a fresh clone the command is not on PATH. */
function commandFromHere(): string {
  const relative = path.relative(process.cwd(), COMMAND_PATH);
  return relative === path.join('bin', 'paddock.js') ? relative : 'paddock';
}
