/** PEFT's adapter_config.json. */
import vm from 'node:vm';
import { z } from 'zod';
import { quote } from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { ADAPTER_CONFIG } from '../../platform/hub/views';
import { isMapping } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { readPythonJson } from '../python-json';

export const MAX_RANK = 1024;
const PATTERN_TIMEOUT_MS = 5000;

export const MERGE_IT = "Merge it with PEFT's merge_and_unload, and submit the result.";

const configSchema = z.looseObject({
  peft_type: z.string(),
  task_type: z.string().nullish(),
  base_model_name_or_path: z.string().nullish(),
  revision: z.string().nullish(),
  r: z.int().min(1).max(MAX_RANK).default(8),
  lora_alpha: z.number().default(8),
  use_rslora: z.boolean().nullish(),
  rank_pattern: z.record(z.string(), z.number()).nullish(),
  alpha_pattern: z.record(z.string(), z.number()).nullish(),
  modules_to_save: z.array(z.string()).nullish(),
  ensure_weight_tying: z.boolean().nullish(),
  init_lora_weights: z.union([z.boolean(), z.string()]).nullish(),
});
export type AdapterConfig = z.infer<typeof configSchema>;

/** These shape training, or say what the names of the saved tensors say too. */
const NO_EFFECT = [
  ...['auto_mapping', 'peft_version', 'inference_mode', 'runtime_config', 'lora_dropout'],
  ...['target_modules', 'exclude_modules', 'layers_to_transform', 'layers_pattern', 'bias'],
  ...['fan_in_fan_out', 'megatron_core', 'qalora_group_size', 'eva_config', 'loftq_config'],
  ...['modules_to_tie', 'target_modules_to_tie'],
];
/** Each makes the update something other than a product of two matrices. PEFT names new ones alike. */
const VARIANT =
  /^use_|_config$|^(lora_bias|layer_replication|target_parameters|trainable_token_indices|alora_invocation_tokens)$/;
/** The other ways to start an adapter also change the base's weights, or the update's form. */
const PLAIN_STARTS: unknown[] = [true, false, 'gaussian', 'eva', 'orthogonal', 'mica'];

/** Refuses what is more than plain LoRA. Undefined if the files hold no adapter. */
export async function readAdapterConfig(files: ModelFiles): Promise<AdapterConfig | undefined> {
  const config = await readPythonJson(files, ADAPTER_CONFIG, configSchema);
  if (!config) return undefined;
  const refuse = (key: string, fix = MERGE_IT): never => {
    throw new Refusal(
      `${ADAPTER_CONFIG} in ${files.label} has ${quote(key)}: ${quote(config[key])}, which Paddock does not merge. ${fix}`,
    );
  };
  if (config.peft_type.toUpperCase() !== 'LORA') refuse('peft_type');
  if ((config.task_type ?? 'CAUSAL_LM') !== 'CAUSAL_LM') {
    refuse('task_type', 'Submit an adapter that was trained to write text, as CAUSAL_LM.');
  }
  if (!PLAIN_STARTS.includes(config.init_lora_weights ?? true)) refuse('init_lora_weights');
  const variant = unknownKeys(config).find((key) => VARIANT.test(key));
  if (variant) refuse(variant);
  return config;
}

/** The keys that are set, and that Paddock does not know. */
export function unknownKeys(config: AdapterConfig): string[] {
  const isSet = (value: unknown): boolean =>
    isMapping(value) || Array.isArray(value) ? Object.keys(value).length > 0 : Boolean(value);
  return Object.keys(config).filter(
    (key) =>
      !Object.hasOwn(configSchema.shape, key) && !NO_EFFECT.includes(key) && isSet(config[key]),
  );
}

/** Each module's rank, and the factor on its update. */
export function ranksAndScales(
  config: AdapterConfig,
  modules: string[],
  label: string,
): { rank: number; scale: number }[] {
  const ranks = byPattern(config.rank_pattern, modules, `rank_pattern of ${label}`);
  const alphas = byPattern(config.alpha_pattern, modules, `alpha_pattern of ${label}`);
  return modules.map((_, at) => {
    const [rank, alpha] = [ranks[at] ?? config.r, alphas[at] ?? config.lora_alpha];
    return { rank, scale: alpha / (config.use_rslora ? Math.sqrt(rank) : rank) };
  });
}

/** A key is a regular expression for the end of a module's name, and the first that matches counts. */
function byPattern(
  values: Record<string, number> | null | undefined,
  modules: string[],
  where: string,
): (number | undefined)[] {
  const match = (): (number | undefined)[] => {
    const patterns = Object.entries(values ?? {}).map(([key, value]) => ({
      pattern: new RegExp(`(^|\\.)(${key})$`),
      value,
    }));
    return modules.map((name) => patterns.find(({ pattern }) => pattern.test(name))?.value);
  };
  try {
    // Only a script can be given a time limit, and the author's expression may never finish.
    return vm.runInNewContext('match()', { match }, { timeout: PATTERN_TIMEOUT_MS }) as number[];
  } catch (error) {
    const problem = error instanceof SyntaxError ? 'is no regular expression' : 'takes too long';
    throw new Refusal(`A key in the ${where} ${problem}. Use the modules' plain names.`);
  }
}
