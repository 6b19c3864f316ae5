import { type Command, Help } from 'commander';
import { program } from '../../src/cli/program';
import { code, sentence, table } from './markdown';
import { RECORD } from './record';

const help = new Help();

const REPEATABLE = 'Repeating it succeeds.';
const WHILE_DOWN = 'It works while Paddock is down.';
const WAITS = 'Through a portal, it waits for a worker if none is running.';

/** What `--help` is too short for. */
const NOTES: Record<string, string> = {
  start: 'This is what `npm start` runs. Ctrl-C before the report exits with 130.',
  doctor:
    'It exits with 1 on a problem, but not on a warning. With `PADDOCK_URL`, it also tries that address and the key. For S3, it tests its rights with an upload to `.doctor-probe` that it aborts. For PostgreSQL, it counts the pending migrations without running them.',
  settings:
    'These are the settings that a command run here would get. A running worker keeps those that it started with. `***` stands for keys, tokens, the user and query of an address, mappings such as pod patches, inline gates, and any other variable in a file.',
  submit:
    'Without `--wait`, it still waits up to 10 s for Preflight. It exits with 1 if the submission fails. The token is never an argument.',
  status: WHILE_DOWN,
  list: WHILE_DOWN,
  logs: WHILE_DOWN,
  chat: 'Without `--message`, each line of stdin is a turn of one conversation. On a terminal, replies are streamed.',
  deactivate: `For a \`deployed\` submission. The artifact is kept for \`PADDOCK_INACTIVE_SECONDS\`. ${REPEATABLE} ${WAITS}`,
  redeploy: `It is stress-checked and [gated](../gates.md) again. If that fails, it is \`inactive\` again. ${REPEATABLE}`,
  evaluate: 'No new run starts while one is under way.',
  teardown: `For any status, unless an alias points to it. What other submissions use is kept. ${REPEATABLE} ${WAITS}`,
  resubmit: 'It uses the stored input, and also works once a failed submission has been torn down.',
  portal: 'It listens on `PADDOCK_PORT` or 8750, and logs as a worker does.',
};

export function commandsPage(): string[] {
  return [
    '# Commands',
    'The command is `paddock`, or `bin/paddock.js` in a clone. Results go to stdout, and progress and errors to stderr. A command that fails exits with 1. One that the status forbids says what to do instead. `--reason` takes at most 1,000 characters.',
    'Every command takes these options:',
    ...parameters(program),
    "Through [a portal](../api.md#the-command-from-another-machine), a submission file is read here and its fields are sent. Following another developer's submission shows its status, and no log lines.",
    ...commandsOf(program).flatMap(section),
    '## The record',
    'With `--json`, `submit`, `status` and the commands that change a submission print a record, and `list` an array of them. What is not known yet is null.',
    table(
      ['Field', 'Meaning'],
      Object.entries(RECORD).map(([name, meaning]) => [code(name), meaning]),
    ),
  ];
}

function commandsOf(parent: Command): Command[] {
  const visible = help.visibleCommands(parent).filter((command) => command.name() !== 'help');
  return visible.flatMap((command) => (command.commands.length ? commandsOf(command) : [command]));
}

function section(command: Command): string[] {
  const usage = help.commandUsage(command).replace(' [options]', '');
  const name = usage.replace(/^paddock | [<[].*/g, '');
  return [
    `## ${name}`,
    `${code(usage)}: ${sentence(command.description())} ${NOTES[name] ?? ''}`,
    ...parameters(command),
  ];
}

function parameters({ registeredArguments, options }: Command): string[] {
  const rows = [
    ...registeredArguments
      .filter(({ description }) => description)
      .map((argument) => [code(argument.name()), sentence(argument.description)]),
    ...options.map((option) => [
      code(option.flags),
      sentence(help.optionDescription(option)) + (option.mandatory ? ' Required.' : ''),
    ]),
  ];
  return rows.length > 0 ? [table(['Parameter', 'Meaning'], rows)] : [];
}
