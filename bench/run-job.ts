import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { loadConfig } from '../src/config';
import { pinSource } from '../src/platform/hub';
import { PACKAGE_ROOT } from '../src/platform/paths';
import { openStore } from '../src/platform/store';
import { scratchFolder } from '../test/support/scratch';

export const REPO = 'bench/llama';
const ARTIFACT = 'llama';

export interface JobRun {
  seconds: number;
  /** The most bytes that the process had resident, as Linux counts them. */
  peakBytes: number;
  /** The hashes of what it stored. */
  parts: string;
}

interface JobChoices {
  /** The copy of Paddock that runs it. */
  root?: string;
  quantization?: string;
  /** Variables that name a store. Without them it is a folder. */
  store?: Record<string, string>;
}

/** Times a job's process from its start to its exit, and removes the artifact. */
export async function runJob(
  endpoint: string,
  { root = PACKAGE_ROOT, quantization = 'q8_0', store = {} }: JobChoices = {},
): Promise<JobRun> {
  const home = scratchFolder();
  const { pinned } = await pinSource(REPO, undefined, {
    endpoint,
    cache: home,
    timeoutSeconds: 30,
  });
  const settings = { ...store, PADDOCK_HOME: home, PADDOCK_CACHE: home, HF_ENDPOINT: endpoint };
  const order = JSON.stringify({ artifact: ARTIFACT, source: pinned, quantization });
  const startedAt = performance.now();
  const child = spawn(process.execPath, [path.join(root, 'bin', 'paddock.js'), 'job'], {
    env: { ...settings, PADDOCK_JOB: order },
  });
  let peakBytes = 0;
  const watch = setInterval(() => {
    fs.readFile(`/proc/${child.pid}/status`, 'utf8', (_, status = '') => {
      peakBytes = Math.max(peakBytes, 1024 * Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? 0));
    });
  }, 50);
  const [[code], ...output] = await Promise.all([
    once(child, 'exit'),
    text(child.stdout),
    text(child.stderr),
  ]);
  const seconds = (performance.now() - startedAt) / 1000;
  clearInterval(watch);
  if (code !== 0) throw new Error(`The job failed:\n${output.join('')}`);

  // The S3 client takes its keys from this process's variables.
  const before = { ...process.env };
  Object.assign(process.env, store);
  const stored = await openStore(loadConfig(settings));
  try {
    const manifest = await stored.readManifest(ARTIFACT);
    await stored.remove(ARTIFACT);
    return { seconds, peakBytes, parts: String(manifest?.files[0]?.part_sha256) };
  } finally {
    stored.close();
    process.env = before;
  }
}
