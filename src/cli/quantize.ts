import { existsSync, statSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import type { Command } from 'commander';
import { loadConfig } from '../config';
import type { HubAccess, ModelSource } from '../platform/hub';
import { isGgufName, type ModelReference, parseRepo } from '../platform/hub/reference';
import { Refusal } from '../platform/refusal';
import { formatBytes, formatSeconds, round } from '../platform/units';
import { GGUF_QUANTIZATIONS, type ModelFacts, type Quantization } from '../quantizer/model';
import { BASE_MODEL_OPTION } from './options';
import { print, withStopSignal } from './session';

const TYPES = [...GGUF_QUANTIZATIONS, 'fp8'] as const;

interface Options {
  out: string;
  type: string;
  file?: string;
  baseModel?: string;
  json?: boolean;
}

interface Order {
  reference: ModelReference;
  type: Quantization;
  out: string;
  access: HubAccess;
  signal: AbortSignal;
}

interface Written {
  source: ModelSource;
  facts: ModelFacts;
}

export function addQuantizeCommand(program: Command): void {
  program
    .command('quantize')
    .description('convert a model to a GGUF file, or to FP8 for vLLM, with no stack running')
    .argument('<model>', "owner/name, a model page's address, or a folder")
    .requiredOption('--out <file>', 'the GGUF file to write, or for fp8 a new folder')
    .option('--type <type>', `one of ${TYPES.join(', ')}`, 'q8_0')
    .option('--file <name>', 'copy this GGUF file from the model, without converting')
    .option(...BASE_MODEL_OPTION)
    .option('--json', 'print the result as JSON')
    .action((model: string, options: Options) =>
      withStopSignal((signal) => quantize(model, options, signal)),
    );
}

async function quantize(model: string, options: Options, signal: AbortSignal): Promise<void> {
  const startedAt = performance.now();
  const type = parseType(options.type);
  const out = type === 'fp8' ? path.resolve(options.out) : parseOut(options.out);
  const reference = parseModel(model, options.file?.trim());
  const base = options.baseModel?.trim();
  if (base && reference.file)
    throw new Refusal('A GGUF file takes no adapter. Remove --base-model.');
  if (base) reference.base = asFolder(base) ?? base;
  const config = loadConfig();
  const { hubAccess } = await import('../platform/hub/index.js');
  const access = hubAccess(config, config.HF_TOKEN);
  const write = type === 'fp8' ? writeForVllm : writeGguf;
  const { source, facts } = await write({ reference, type, out, access, signal });
  for (const note of facts.notes ?? []) console.error(`Note: ${note}`);
  const seconds = round((performance.now() - startedAt) / 1000, 2);
  const sizes = `${formatBytes(facts.artifact_bytes)} from ${formatBytes(facts.source_bytes)}`;
  const text = `Wrote ${out} (${facts.family}, ${sizes}) in ${formatSeconds(seconds)}`;
  print({ out, quantization: type, source: source.pinned, seconds, ...facts }, options, () => text);
}

async function writeGguf({ reference, type, out, access, signal }: Order): Promise<Written> {
  const { notesOnType, pinModel, writeModel } = await import('../quantizer/index.js');
  const source = await pinModel(reference, type, access, signal);
  const {
    label,
    pinned: { file },
  } = source;
  console.error(file ? `Copying ${file} from ${label}` : `Converting ${label} to ${type}`);
  const facts = await writeModel(source, type, out, console.error);
  for (const note of notesOnType(source, facts, type)) console.error(`Note: ${note}`);
  return { source, facts };
}

async function writeForVllm({ reference, type, out, access, signal }: Order): Promise<Written> {
  const { vllmModels } = await import('../engines/vllm/model.js');
  const { writeFolder } = await import('../quantizer/vllm/folder.js');
  const source = await vllmModels.pin(reference, type, access, signal);
  console.error(`Converting ${source.label} to ${type}`);
  return { source, facts: await writeFolder(source, type, out, console.error) };
}

function parseModel(model: string, file: string | undefined): ModelReference {
  const local = asFolder(model.trim());
  const isFile =
    local && /\.gguf$/i.test(local) && statSync(local, { throwIfNoEntry: false })?.isFile();
  const reference = isFile
    ? { repo: path.dirname(local), file: path.basename(local) }
    : parseRepo(local ?? model);
  if (file === undefined) return reference;
  if (isGgufName(file) && (reference.file ?? file) === file) return { ...reference, file };
  throw new Refusal(
    `--file "${file}" must be the path of a GGUF file within the model. Name only one file.`,
  );
}

function parseType(text: string): Quantization {
  const type = TYPES.find((name) => name === text.trim().toLowerCase());
  if (type) return type;
  throw new Refusal(`--type "${text}" is not supported. Use one of ${TYPES.join(', ')}.`);
}

/** Refuses names that would overwrite one of the checkpoint's files. */
function parseOut(text: string): string {
  if (/\.(safetensors|json)$|[\\/]$|^\s*$/i.test(text)) {
    throw new Refusal(`--out "${text}" cannot be a GGUF file. Name one, such as model.gguf.`);
  }
  return path.resolve(text);
}

function asFolder(text: string): string | undefined {
  if (text.startsWith('~/')) return path.join(os.homedir(), text.slice(2));
  return text.startsWith('.') || existsSync(text) ? path.resolve(text) : undefined;
}
