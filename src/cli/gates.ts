import type { Command } from 'commander';
import { byDeadline } from '../submission/gates/approvals';
import { DECISIONS } from '../submission/gates/messages';
import { formatMinute, print, printJson, withPaddock, type OutputOptions } from './session';
import { formatTable } from './table';

const WORDS = {
  approve: { does: 'let a submission through a manual gate', done: 'Approved' },
  reject: { does: 'fail a submission at a manual gate', done: 'Rejected' },
};

export function addGateCommands(program: Command): void {
  program
    .command('approvals')
    .description("list the submissions that await an operator's approval, nearest deadline first")
    .option('--json', 'print an array of records')
    .action(async ({ json }: OutputOptions) => {
      const records = byDeadline(
        await withPaddock((paddock) => paddock.list({ awaits_approval: true })),
      );
      if (json) return printJson(records);
      if (records.length === 0) return console.log('No submission awaits an approval.');
      const rows = records.map(({ submission_id, gate, developer_uid, model_name, model_repo }) => {
        const until = formatMinute(gate.deadline);
        return [submission_id, gate.name, until, developer_uid, model_name, model_repo];
      });
      const header = ['ID', 'GATE', 'UNTIL (UTC)', 'DEVELOPER', 'NAME', 'MODEL'];
      console.log(formatTable([header, ...rows]).join('\n'));
    });

  for (const name of DECISIONS) {
    program
      .command(name)
      .description(WORDS[name].does)
      .argument('<id>')
      .argument('<gate>', 'the name of the gate, as "paddock approvals" shows it')
      .requiredOption('--reason <text>', 'why, for the record')
      .option('--json', 'print the record as JSON')
      .action(async (id: string, gate: string, options: OutputOptions & { reason: string }) => {
        const { reason } = options;
        const record = await withPaddock((paddock) => paddock[name](id, { gate, reason }));
        print(record, options, () => `${WORDS[name].done} ${id} at the gate ${gate}`);
      });
  }
}
