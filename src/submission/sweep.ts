import { generationNames, type SubmissionLimits } from '../chat/generation-input';
import { DEFAULT_ENGINE } from '../engines';
import {
  BadFields,
  isMapping,
  looseName,
  nearestName,
  refuseProblems,
  show,
} from '../platform/input/problems';
import { parseSubmission, type Submission, type SubmissionInput } from './input';
import { describeSettings, type Settings } from './setting-text';

/** As many as a developer may have live by default. */
export const MAX_VERSIONS = 50;

const GENERATION = 'generation_params';
const OWN_FIELDS = ['engine', 'formatter', 'quantization'];
const MAX_NAME_LENGTH = 200;

export interface Version {
  /** Its values of the swept settings. */
  settings: Settings;
  input: SubmissionInput;
}

export interface Sweep {
  /** The last setting in the file changes fastest. */
  versions: Version[];
  /** How many points of the grid were the same as an earlier one. */
  duplicates: number;
  labels: string[];
}

interface Axis {
  name: string;
  values: unknown[];
}

type Mapping = Record<string, unknown>;

const keyIn = (from: Mapping, name: string): string | undefined =>
  Object.keys(from).find((key) => looseName(key) === looseName(name));
const valueIn = (from: unknown, name: string): unknown =>
  isMapping(from) ? (from[keyIn(from, name) ?? name] ?? undefined) : undefined;

export function isSweep(input: unknown): input is Mapping {
  return valueIn(input, 'sweep') !== undefined;
}

/** Every combination of the lists under `sweep`, or a Refusal if any of them is bad. */
export function parseSweep(file: Mapping, limits: SubmissionLimits): Sweep {
  const { [keyIn(file, 'sweep') ?? 'sweep']: grid, ...base } = file;
  const axes = readAxes(grid, base, limits);
  const count = axes.reduce((product, { values }) => product * values.length, 1);
  if (count > MAX_VERSIONS) {
    const sizes = axes.map(({ name, values }) => `${values.length} of ${name}`).join(' × ');
    refuseProblems([
      `sweep makes ${count} versions (${sizes}), but may make ${MAX_VERSIONS}. ` +
        'Shorten its lists, or split it into several files.',
    ]);
  }

  const points = axes.reduce<Settings[]>(
    (found, { name, values }) =>
      found.flatMap((point) => values.map((value) => ({ ...point, [name]: value }))),
    [{}],
  );
  const problems = new Set<string>();
  const distinct = new Map<string, Version>();
  let labels: string[] = [];
  for (const point of points) {
    const input = inputAt(base, point);
    try {
      const parsed = parseSubmission(input, limits);
      const key = JSON.stringify(parsed);
      if (!distinct.has(key)) distinct.set(key, toVersion(input, parsed, axes));
      labels = parsed.labels ?? [];
    } catch (error) {
      if (!(error instanceof BadFields)) throw error;
      for (const line of error.message.split('\n')) problems.add(underSweep(line, axes));
    }
  }
  if (problems.size > 0) refuseProblems([...problems]);
  return { versions: [...distinct.values()], duplicates: count - distinct.size, labels };
}

function readAxes(grid: unknown, base: Mapping, limits: SubmissionLimits): Axis[] {
  const entries = Object.entries(isMapping(grid) ? grid : {}).flatMap((entry) =>
    looseName(entry[0]) === looseName(GENERATION) && isMapping(entry[1])
      ? Object.entries(entry[1])
      : [entry],
  );
  if (entries.length === 0) {
    refuseProblems([
      'sweep must name settings, each with a list of values, such as temperature: [0.7, 1].',
    ]);
  }
  const { all, lists } = generationNames(limits);
  const known = [...all, ...OWN_FIELDS];
  const axes: Axis[] = [];
  const problems: string[] = [];
  for (const [key, values] of entries) {
    const typed = key.replace(/^generation.?params\./i, '');
    const name = known.find((candidate) => looseName(candidate) === looseName(typed));
    const problem = (text: string): number =>
      problems.push(`sweep.${name ?? show(key).slice(1, -1)} ${text}`);
    if (!name) {
      const nearest = nearestName(typed, known);
      const fix = nearest ? `Did you mean ${nearest}?` : `Use one of: ${known.join(', ')}.`;
      problem(`cannot be swept. ${fix}`);
    } else if (axes.some((axis) => axis.name === name)) {
      problem('is given twice. Keep one.');
    } else if (valueIn(isOwnField(name) ? base : valueIn(base, GENERATION), name) !== undefined) {
      problem('also has a fixed value outside sweep. Keep one.');
    } else if (!Array.isArray(values) || values.length === 0) {
      problem('must be a list of the values to try, in square brackets, with at least one.');
    } else if (lists.includes(name) && values.some((one) => one !== null && !Array.isArray(one))) {
      problem('needs a list for each version, such as [["\\n"], ["\\n", "User:"]].');
    } else {
      axes.push({ name, values });
    }
  }
  return problems.length > 0 ? refuseProblems(problems) : axes;
}

function isOwnField(name: string): boolean {
  return OWN_FIELDS.includes(name);
}

function inputAt(base: Mapping, point: Settings): Mapping {
  const input = { ...base };
  const key = keyIn(base, GENERATION) ?? GENERATION;
  for (const [name, value] of Object.entries(point)) {
    const params = input[key] ?? {};
    if (isOwnField(name)) input[name] = value;
    else if (isMapping(params)) input[key] = { ...params, [name]: value };
  }
  return input;
}

/** Appends the swept settings to the name, so that lists tell the versions apart. */
function toVersion(input: Mapping, parsed: Submission, axes: Axis[]): Version {
  const { engine, formatter, quantization, generation_params, model_name } = parsed;
  const isPreset = formatter?.preset && Object.keys(formatter).length === 1;
  const all: Settings = {
    ...generation_params,
    engine: engine ?? DEFAULT_ENGINE,
    quantization,
    formatter: isPreset ? formatter.preset : formatter,
  };
  const settings = Object.fromEntries(axes.map(({ name }) => [name, all[name] ?? null]));
  const name = model_name && {
    [keyIn(input, 'model_name') ?? 'model_name']: `${model_name} (${describeSettings(settings)})`
      .slice(0, MAX_NAME_LENGTH)
      .replace(/\p{Surrogate}$/u, ''),
  };
  return { settings, input: { ...input, ...name } as unknown as SubmissionInput };
}

/** Names a swept field as `sweep.<name>`, which is where the file has it. */
function underSweep(problem: string, axes: Axis[]): string {
  const rest = problem.replace(`${GENERATION}.`, '');
  return axes.some(({ name }) => name === /^\w+/.exec(rest)?.[0]) ? `sweep.${rest}` : problem;
}
