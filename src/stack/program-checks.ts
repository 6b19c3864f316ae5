import { execFile } from 'node:child_process';
import path from 'node:path';
import { promisify } from 'node:util';
import { memoryBudget, withDeviceBudget } from '../capacity/budget';
import type { Config } from '../config';
import { engineOf, ENGINES } from '../engines';
import { instructionsUnusedBy } from '../engines/llama-cpp/instructions';
import { findProgram, type Installable } from '../platform/programs';
import { formatBytes } from '../platform/units';
import { type Check, ok, RUN_UP, type Verdict, warning } from './verdict';

const SOURCES = {
  makers: "its makers' releases",
  conda: 'conda-forge',
  either: "its makers' releases, or failing that from conda-forge",
};

export function programCheck(program: Installable): Check {
  const { name, setting } = program;
  async function run(config: Config): Promise<Verdict> {
    const file = await findProgram(program, config);
    if (!file) {
      const source = SOURCES[config.PADDOCK_PROGRAMS_FROM ?? 'either'];
      return warning('not installed', `Run "paddock up", which installs it from ${source}.`);
    }
    const { stdout, stderr } = await promisify(execFile)(file, ['--version'], { timeout: 60_000 });
    const version = /^.*version.*$/im.exec(stdout + stderr)?.[0] ?? 'unknown version';
    return ok(`${file}, ${version}`);
  }
  return { name, run, fix: `Set ${setting} to a working ${name}.` };
}

export async function checkInstructions(config: Config): Promise<Verdict> {
  const { program } = engineOf();
  const file = await findProgram(program, config);
  if (!file) return warning(`unknown until ${program.name} is installed`, RUN_UP);
  const unused = await instructionsUnusedBy(file);
  if (!unused) return ok(`${program.name} lacks no vector instructions that Paddock looks for`);
  const fix = file.startsWith(config.PADDOCK_CACHE + path.sep)
    ? 'Run "paddock down", then "PADDOCK_PROGRAMS_FROM=makers paddock up", which installs ' +
      `its makers' build. Or set ${program.setting} to a build that has ${unused}.`
    : `Replace ${file} with a build that has ${unused}. Paddock installs one if ` +
      `${program.setting} is unset and there is none on PATH.`;
  return warning(
    `${program.name} was built without ${unused}, which this CPU has, so replies take up to twice as long`,
    fix,
  );
}

/** It is not run, since it takes a quarter of a minute to say its version. */
export async function checkVllm(config: Config): Promise<Verdict> {
  const missing = await ENGINES.vllm.whyMissing(config);
  if (missing) throw new Error(missing);
  const found =
    config.PADDOCK_RUNTIME === 'local' && (await findProgram(ENGINES.vllm.program, config));
  return ok(found || config.PADDOCK_VLLM_IMAGE!);
}

/** What serves models on this machine, and how much of its memory they may take. */
export async function checkDevice(config: Config): Promise<Verdict> {
  const engine = engineOf({ engine: config.PADDOCK_ENGINE });
  const { description, doubt } = await engine.findHardware(config);
  const budget = formatBytes(memoryBudget(await withDeviceBudget(config)));
  const detail = `${description}, with ${budget} for models`;
  const fix =
    'Check the driver, or set PADDOCK_DEVICE to cuda, vulkan or metal to require that device, or ' +
    'to cpu to use the CPU. Then run "paddock up".';
  return doubt ? warning(`${detail}: ${doubt}`, fix) : ok(detail);
}
