import type { Command } from 'commander';
import { userSender } from '../chat/cards';
import { noteOnCut } from '../chat/truncation';
import type { Paddock, SubmissionRecord } from '../client';
import { Refusal } from '../platform/refusal';
import {
  compare,
  isComparable,
  MAX_COMPARED,
  askEach,
  type Answer,
  haveNeverMet,
  NEVER_MET,
  resultLines,
  settingLines,
  type Line,
  type Side,
  withoutRepeats,
} from '../submission/comparison';
import { describeSettings } from '../submission/setting-text';
import { openingFrom, withPersonaOptions, type Options as ChatOptions } from './chat';
import { labelFilter } from './options';
import { printJson, withPaddock, printable } from './session';
import { formatTable } from './table';

const DEFAULT_WIDTH = 120;

interface Options extends ChatOptions {
  label?: string;
}

export function addCompareCommand(program: Command): void {
  withPersonaOptions(program.command('compare'))
    .description('show submissions side by side')
    .argument('[ids...]')
    .addOption(labelFilter('add all with this label, except those failed or torn down'))
    .option('-m, --message <text>', 'also show how each replies to this message')
    .option('--json', 'print an array, with one entry for each submission')
    .action((ids: string[], options: Options) =>
      withPaddock((paddock) => show(paddock, ids, options)),
    );
}

async function show(paddock: Paddock, ids: string[], options: Options): Promise<void> {
  const { message, label, json } = options;
  if (message === undefined && (options.card ?? options.memory) !== undefined) {
    throw new Refusal('--card and --memory need a message to reply to. Add --message TEXT.');
  }
  const opening = await openingFrom(options);
  const records = await choose(paddock, ids, label);
  const sides = compare(records, await paddock.arena.leaderboard(ids.length ? {} : { label }));
  if (!json) console.log(formatComparison(sides));

  const answers = new Map<string, Answer>();
  if (message !== undefined) {
    const chat_history = [...opening.chat_history, { sender: userSender(opening), message }];
    const conversation = { ...opening, chat_history };
    await askEach(
      records,
      (id) => paddock.chat(id, conversation),
      (id, answer) => answers.set(id, answer),
    );
    if (!json) console.log(`\n${formatReplies(sides, answers)}`);
  }
  if (json) printJson(sides.map((side) => ({ ...side, reply: answers.get(side.submission_id) })));
  const failed = [...answers.values()].filter((answer) => 'error' in answer).length;
  if (failed > 0) throw new Error(`${failed} of ${sides.length} gave no reply.`);
}

async function choose(
  paddock: Paddock,
  ids: string[],
  label?: string,
): Promise<SubmissionRecord[]> {
  const labelled = (label === undefined ? [] : await paddock.list({ label })).filter(isComparable);
  const all = [...new Set([...ids, ...labelled.map(({ submission_id }) => submission_id)])];
  if (all.length < 2 || all.length > MAX_COMPARED) {
    const found =
      label === undefined
        ? `Give their ids, or --label.`
        : `${labelled.length} with the label ${JSON.stringify(label)} can be compared. See "paddock list".`;
    throw new Refusal(
      `A comparison takes 2 to ${MAX_COMPARED} submissions, not ${all.length}. ${found}`,
    );
  }
  const records = await Promise.all(
    all.map(async (id) => labelled.find((one) => one.submission_id === id) ?? paddock.get(id)),
  );
  return withoutRepeats(records);
}

/** A column for each submission where they fit in `width`, and otherwise a row for each. */
export function formatComparison(
  sides: Side[],
  width = process.stdout.columns || DEFAULT_WIDTH,
): string {
  const ids: Line = ['', ...sides.map(({ submission_id }) => submission_id)];
  const [settings, results] = [settingLines(sides), resultLines(sides)];
  const columns = formatTable([ids, ...settings, ...results]);
  const inRows = (lines: Line[]): string[] =>
    formatTable(ids.map((id, side) => [id, ...lines.map((line) => line[side] ?? '')]));
  const sections = columns.every((line) => line.length <= width)
    ? [columns]
    : [settings, results].filter((lines) => lines.length > 0).map(inRows);
  if (settings.length === 0) sections.push(['Their settings are the same.']);
  if (haveNeverMet(sides)) sections.push([NEVER_MET]);
  return sections.map((lines) => lines.join('\n')).join('\n\n');
}

/** Replies are indented, so that a reply cannot imitate a heading. */
function formatReplies(sides: Side[], answers: Map<string, Answer>): string {
  const sections = sides.map(({ submission_id: id, settings }) => {
    const answer = answers.get(id) ?? { error: 'It was not asked.' };
    const heading = [id, describeSettings(settings)].filter(Boolean).join(': ');
    return `${heading}\n${formatAnswer(answer).replace(/^/gm, '  ')}`;
  });
  return printable(sections.join('\n\n'));
}

function formatAnswer(answer: Answer): string {
  if ('error' in answer) return `(No reply. ${answer.error})`;
  const text = answer.text.trim() || '(An empty reply.)';
  return answer.truncated ? `${text}\n(${noteOnCut(answer.truncated)})` : text;
}
