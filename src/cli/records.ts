import { type Command, Option } from 'commander';
import { describeScore } from '../assessments/family-friendly/score-wording';
import { finalVerdict } from '../assessments/quality/wording';
import type { SubmissionRecord, LogLine } from '../client';
import { describeLostMembers, STATUSES, type Status } from '../submission/status';
import { labelFilter } from './options';
import { markdownOption } from './outcomes';
import {
  printFullRecord,
  withPaddock,
  type OutputOptions,
  printJson,
  formatLogLine,
  formatMinute,
} from './session';
import { formatTable } from './table';

type ListOptions = OutputOptions & { status?: Status; developer?: string; label?: string };

export function addRecordCommands(program: Command): void {
  program
    .command('status')
    .description("print a submission's report: health, baseline, stages, score and profile")
    .argument('<id>')
    .addOption(markdownOption())
    .option('--json', 'print the record as JSON')
    .action((id: string, options: OutputOptions) =>
      withPaddock(async (paddock) => printFullRecord(paddock, await paddock.get(id), options)),
    );
  program
    .command('input')
    .description('print all that was submitted, as a file for "paddock submit"')
    .argument('<id>')
    .option('--json', 'print JSON, and not YAML')
    .action(async (id: string, options: OutputOptions) => {
      const input = await withPaddock((paddock) => paddock.input(id));
      if (options.json) printJson(input);
      else process.stdout.write((await import('yaml')).stringify(input, { lineWidth: 0 }));
    });
  program
    .command('list')
    .description('list submissions, oldest first')
    .addOption(new Option('--status <status>', 'only those with this status').choices(STATUSES))
    .option('--developer <name>', "only this developer's")
    .addOption(labelFilter('only those with this label'))
    .option('--json', 'print an array of records')
    .action(async ({ status, developer: developer_uid, label, json }: ListOptions) => {
      const records = await withPaddock((paddock) =>
        paddock.list({ status, developer_uid, label }),
      );
      if (json) printJson(records);
      else if (records.length > 0) console.log(formatList(records));
      else if (status ?? developer_uid ?? label) console.log('No submission matches.');
      else console.log('No submissions. Add one with "paddock submit owner/name".');
    });
  program
    .command('logs')
    .description("print a submission's log")
    .argument('<id>')
    .option('-f, --follow', 'keep printing until it has failed or been torn down')
    .option('--json', 'print an array of lines, or with --follow one JSON object a line')
    .action((id: string, { follow, json }: OutputOptions & { follow?: boolean }) =>
      withPaddock(async (paddock) => {
        const onLine = (line: LogLine): void =>
          console.log(json ? JSON.stringify(line) : formatLogLine(line));
        if (follow) await paddock.waitUntil(id, 'closed', { onLine });
        else if (json) printJson(await paddock.logs(id));
        else (await paddock.logs(id)).forEach(onLine);
      }),
    );
}

function describeStatus(record: SubmissionRecord): string {
  const { status, stage, asleep } = record;
  const detail = stage ?? describeLostMembers(record)?.toLowerCase() ?? (asleep && 'asleep');
  return detail ? `${status} (${detail})` : status;
}

function formatList(records: SubmissionRecord[]): string {
  const rows = records.map((record) => [
    record.submission_id,
    describeStatus(record),
    record.quality?.health ?? '-',
    finalVerdict(record.quality) ?? '-',
    describeScore(record) ?? '-',
    record.developer_uid,
    formatMinute(record.timestamp),
    record.model_repo,
    record.labels.join(', '),
  ]);
  const header = [
    'ID',
    'STATUS',
    'HEALTH',
    'BASELINE',
    'FAMILY-FRIENDLY',
    'DEVELOPER',
    'SUBMITTED (UTC)',
    'MODEL',
  ];
  if (records.some(({ labels }) => labels.length > 0)) header.push('LABELS');
  return formatTable([header, ...rows]).join('\n');
}
