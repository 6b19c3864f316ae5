import type { Command } from 'commander';
import { describeError } from '../platform/refusal';
import type { Finding } from '../stack/doctor';
import { showProgress, withPaddock } from './session';
import { applySettings } from './settings';
import { EXAMPLE } from './start';

const isSound = (findings: Finding[]): boolean =>
  findings.every(({ status }) => status !== 'problem');

export function addDoctorCommand(program: Command): void {
  program
    .command('doctor')
    .description('check the set-up, and say how to fix what is wrong')
    .option('--deep [repo]', `also deploy a model, chat and tear it down; ${EXAMPLE} by default`)
    .option('--json', 'print the findings as JSON')
    .action(async ({ deep, json }: { deep?: string | true; json?: boolean }) => {
      const { diagnose, describeFindings, badSettings } = await import('../stack/doctor.js');
      const checks = await applySettings(program).then(() => diagnose(process.env), badSettings);
      if (deep !== undefined)
        checks.push(...(await goDeep(deep === true ? EXAMPLE : deep, checks)));
      const ok = isSound(checks);
      console.log(json ? JSON.stringify({ ok, checks }) : describeFindings(checks));
      if (!ok) process.exitCode = 1;
    });
}

async function goDeep(repo: string, earlier: Finding[]): Promise<Finding[]> {
  const name = 'submission';
  const fix = 'Correct the problems above, and run "paddock doctor --deep" again.';
  if (!isSound(earlier)) return [{ name, status: 'warning', detail: 'not tried', fix }];
  const { checkDeeply } = await import('../stack/deep-check.js');
  const { catchInterrupts } = await import('../stack/foreground.js');
  return withPaddock((paddock) =>
    checkDeeply(paddock, repo, {
      signal: catchInterrupts(),
      onLine: showProgress,
      say: console.error,
    }),
  ).catch((error: unknown) => [{ name, status: 'problem', detail: describeError(error), fix }]);
}
