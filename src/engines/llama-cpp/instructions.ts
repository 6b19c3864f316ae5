import { randomUUID } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { startTied } from '../../platform/processes/tied';

/** The vector instructions that decide llama.cpp's speed: Linux's name for each, and its own. */
const DECISIVE = { avx2: 'AVX2', asimddp: 'DOTPROD' };

const IDLE_SERVER = ['--offline', '--device', 'none', '--host', '127.0.0.1', '--port', '0'];
const SYSTEM_INFO = /system_info:.*\| CPU :(.*)/;
const START_SECONDS = 30;

/** What the CPU has and the build does not use. Undefined also where either does not say. */
export function unusedInstructions(cpuInfo: string, serverLog: string): string | undefined {
  const used = SYSTEM_INFO.exec(serverLog)?.[1];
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
  // It says what it uses only when it starts to serve, and loses that line if it exits soon after.
  // Given no model, it waits.
  return unusedInstructions(cpuInfo, await firstLineOf(server, ['--verbose'], SYSTEM_INFO));
}

/** Runs a llama-server until it logs a line like `wanted`. Empty if it logs none. */
export async function firstLineOf(server: string, args: string[], wanted: RegExp): Promise<string> {
  // Its own variables could make it load a model, or log elsewhere.
  const kept = Object.entries(process.env).filter(([name]) => !name.startsWith('LLAMA_'));
  const env = { ...Object.fromEntries(kept), LLAMA_API_KEY: randomUUID() };
  const { child, stop } = startTied(server, [...args, ...IDLE_SERVER], env);
  child.on('error', () => undefined);
  const timer = setTimeout(() => void stop(), START_SECONDS * 1000);
  try {
    for await (const line of createInterface(child.stderr)) if (wanted.test(line)) return line;
    return '';
  } finally {
    clearTimeout(timer);
    child.stderr.resume();
    await stop();
  }
}
