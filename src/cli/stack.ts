import type { Command } from 'commander';
import { loadConfig } from '../config';
import type { StackInfo } from '../stack/lifecycle';
import { localEnv } from './session';

export function addStackCommands(program: Command): void {
  program
    .command('up')
    .description('start Temporal, the worker and the portal, or whichever of them has died')
    .option('-d, --detach', 'return when ready, and leave them running')
    .option('--json', 'print the addresses as JSON')
    .action(async (options: { detach?: boolean; json?: boolean }) => {
      const config = loadConfig(localEnv());
      const { catchInterrupts, runInForeground } = await import('../stack/foreground.js');
      const { startStack } = await import('../stack/lifecycle.js');
      const print = (stack: StackInfo): void =>
        console.log(options.json ? JSON.stringify(stack) : describeStack(stack));
      if (options.detach) print(await startStack(config, console.error, catchInterrupts()));
      else await runInForeground(config, console.error, print, { stay: true });
    });
  program
    .command('down')
    .description('stop the portal, worker, jobs, services and Temporal; "up" resumes them')
    .action(async () => {
      const { stopStack } = await import('../stack/lifecycle.js');
      await stopStack(loadConfig(localEnv()), console.error);
    });
}

function describeStack(stack: StackInfo): string {
  return [
    `Portal           ${stack.portal_url}`,
    `Sign in          ${stack.sign_in_url}`,
    `Temporal         ${stack.temporal_address}`,
    ...(stack.temporal_ui_url ? [`Temporal Web UI  ${stack.temporal_ui_url}`] : []),
    `Worker           pid ${stack.worker_pid}`,
  ].join('\n');
}
