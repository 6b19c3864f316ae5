import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { programPath } from './programs';

/** Whether the tests' llama-server is conda-forge's build for x64, on a CPU that can do better. */
export async function lacksAvx2(): Promise<boolean> {
  const libraries = spawnSync('ldd', [await programPath('llama-server')], { encoding: 'utf8' });
  // No other build links the CPU's code in, beside Intel's MKL.
  const isCondas = /libggml-cpu\.so/.test(libraries.stdout) && /libmkl/.test(libraries.stdout);
  return isCondas && fs.readFileSync('/proc/cpuinfo', 'utf8').includes(' avx2 ');
}

/**
 * Writes a `llama-server` into `folder` that becomes the real one, with two exceptions:
 *
 * - A model with a plan of faults in `folder` is served through faulty-server.js.
 * - The real one logs from a thread that it does not wait for, so on a busy machine it can exit
 *   without its last lines. Given a file that is no model, it is run until it has said them all.
 */
export async function writeServerScript(folder: string): Promise<string> {
  const script = path.join(folder, 'llama-server');
  const server = await programPath('llama-server');
  const proxy = path.join(__dirname, 'faulty-server.js');
  const { OMP_THREAD_LIMIT } = process.env;
  const lines = [
    '#!/bin/sh',
    ...(OMP_THREAD_LIMIT ? [`export OMP_THREAD_LIMIT=${OMP_THREAD_LIMIT}`] : []),
    `plan="${folder}/$(basename "$(dirname "$2")").json"`,
    `[ -f "$plan" ] && exec "${process.execPath}" "${proxy}" "$plan" "${server}" "$@"`,
    `[ -f "$2" ] && [ "$(head -c 4 "$2" | tr -d '\\0')" != GGUF ] || exec "${server}" "$@"`,
    'for try in $(seq 50); do',
    `  said=$("${server}" "$@" 2>&1)`,
    '  code=$?',
    "  case $said in *'exiting due to model loading error'*) break ;; esac",
    'done',
    `printf '%s\\n' "$said" >&2`,
    'exit $code',
  ];
  fs.writeFileSync(script, lines.join('\n'), { mode: 0o755 });
  return script;
}
