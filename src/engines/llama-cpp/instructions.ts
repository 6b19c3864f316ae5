import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';

/** The vector instructions that decide llama.cpp's speed: Linux's name for each, and its own. */
const DECISIVE = { avx2: 'AVX2', asimddp: 'DOTPROD' };

/** It says what it uses only when it starts to serve. This address cannot exist, so it ends there. */
const START_AND_FAIL = [
  ...['--verbose', '--offline', '--device', 'none'],
  ...['--model', '/dev/null/none', '--host', '/dev/null/none.sock'],
];
const START_SECONDS = 30;

/** What the CPU has and the build does not use. Undefined also where either does not say. */
export function unusedInstructions(cpuInfo: string, serverLog: string): string | undefined {
  const used = /system_info:.*\| CPU :(.*)/.exec(serverLog)?.[1];
  const flags = /^(?:flags|Features)\s*:(.*)/m.exec(cpuInfo)?.[1]?.split(' ') ?? [];
  if (used === undefined) return undefined;
  return Object.entries(DECISIVE).find(
    ([flag, name]) => flags.includes(flag) && !used.includes(` ${name} = 1`),
  )?.[1];
}

const answers = new Map<string, Promise<string | undefined>>();

/** The same for a llama-server on this machine. Each is asked once. */
export function instructionsUnusedBy(server: string): Promise<string | undefined> {
  const answer = answers.get(server) ?? ask(server);
  answers.set(server, answer);
  return answer;
}

async function ask(server: string): Promise<string | undefined> {
  const cpuInfo = await readFile('/proc/cpuinfo', 'utf8').catch(() => '');
  if (!cpuInfo) return undefined;
  const log = await new Promise<string>((resolve) =>
    execFile(server, START_AND_FAIL, { timeout: START_SECONDS * 1000 }, (_, stdout, stderr) =>
      resolve(stdout + stderr),
    ),
  );
  return unusedInstructions(cpuInfo, log);
}
