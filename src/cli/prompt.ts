import { existsSync } from 'node:fs';
import type { Command } from 'commander';
import type { ShownPrompt, SubmissionInput } from '../client';
import { loadConfig } from '../config';
import { Refusal } from '../platform/refusal';
import { isAliasName } from '../submission/alias-names';
import { readHubToken, tokenOption, type TokenOptions } from './options';
import { printJson, withPaddock, type OutputOptions } from './session';
import { SUBMISSION_ARGUMENT } from './submit';

const SUBMISSION_ID = /^[a-z\d_-]+_v\d+$/;

type Options = OutputOptions & TokenOptions & { messages: string };

export function addPromptCommand(program: Command): void {
  program
    .command('prompt')
    .description('print the text that /v1/chat/completions gives a model, with no stack running')
    .argument('<submission>', `a submission's id, or ${SUBMISSION_ARGUMENT}`)
    .requiredOption('--messages <file>', "a request's body, as JSON")
    .addOption(tokenOption())
    .option('--json', 'print the prompt and the notes as JSON')
    .action(async (argument: string, options: Options) => {
      const shown = await promptFor(argument, options);
      if (options.json) return printJson(shown);
      for (const note of shown.notes) console.error(`Note: ${printable(note)}`);
      // A file or a pipe gets the very text.
      process.stdout.write(process.stdout.isTTY ? `${printable(shown.prompt)}\n` : shown.prompt);
    });
}

async function promptFor(argument: string, options: Options): Promise<ShownPrompt> {
  const body = await readBody(options.messages);
  const isAlias = isAliasName(argument) && !/\.(ya?ml|json\w?|gguf)$/.test(argument);
  if ((SUBMISSION_ID.test(argument) || isAlias) && !existsSync(argument)) {
    return withPaddock((paddock) => paddock.prompt(argument, body));
  }
  const config = loadConfig();
  const token = readHubToken(options);
  const { readSubmissionArgument } = await import('../submission/file.js');
  const { kindOfInput } = await import('../submission/composite-input.js');
  const { isSweep } = await import('../submission/sweep.js');
  const input = (await readSubmissionArgument(argument)) as SubmissionInput;
  if (isSweep(input) || kindOfInput(input) !== 'model') {
    throw new Refusal(
      `${argument} is a sweep, a function or a blend, and has no one prompt. Name a single model.`,
    );
  }
  if (config.PADDOCK_URL) return withPaddock((paddock) => paddock.prompt(input, body, token));
  // Not through the SDK, which would create a registry.
  const { submissionLimits } = await import('../chat/generation-input.js');
  const { parseSubmission } = await import('../submission/input.js');
  const { checkPrompt } = await import('../submission/preflight/index.js');
  return checkPrompt(parseSubmission(input, submissionLimits(config)), body, config, token);
}

async function readBody(file: string): Promise<object> {
  const { readTextFile, unwrapped } = await import('../platform/files/text.js');
  const { parseBoundedJson } = await import('../platform/input/json.js');
  const { MAX_CHAT_BODY_BYTES } = await import('../portal/requests.js');
  const text = unwrapped(await readTextFile(file, MAX_CHAT_BODY_BYTES));
  const body = await parseBoundedJson(text, file).catch((error: unknown) => {
    if (!(error instanceof SyntaxError)) throw error;
    throw new Refusal(
      `${file} is not JSON: ${error.message}. Write {"messages": [{"role": "user", "content": "Hi"}]} in it.`,
    );
  });
  return Array.isArray(body) ? { messages: body } : (body as object);
}

/** A repository's template must not send the terminal control codes. */
function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, '\uFFFD');
}
