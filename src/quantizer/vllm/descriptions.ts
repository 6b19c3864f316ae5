/** The files beside the weights. Only those named here reach vLLM, so no code or pickle does. */
import {
  type DescriptionName,
  inBatches,
  quote,
  readText,
  readWhole,
} from '../../platform/hub/contents';
import type { ModelFiles } from '../../platform/hub/source';
import { isMapping } from '../../platform/input/problems';
import { Refusal } from '../../platform/refusal';
import { changeConfig, type Weights } from '../adapter/merge';
import { editPythonJson } from '../python-json';

export const MAX_CONFIG_DEPTH = 32;

/** Their keys become arguments of transformers' classes. */
const CONFIGS: DescriptionName[] = [
  'config.json',
  'generation_config.json',
  'tokenizer_config.json',
  'special_tokens_map.json',
  'preprocessor_config.json',
  'video_preprocessor_config.json',
  'processor_config.json',
  'hf_quant_config.json',
  'quantize_config.json',
  'quant_config.json',
];
const TEXTS: DescriptionName[] = [
  'tokenizer.json',
  'added_tokens.json',
  'vocab.json',
  'merges.txt',
  'vocab.txt',
  'chat_template.jinja',
  'chat_template.json',
];
const BINARIES: DescriptionName[] = ['tokenizer.model', 'spiece.model'];

/** Keys that name code to import, or a file or repository to read. No model needs them in a folder. */
const NAMES_CODE =
  /^(auto_map|custom_(pipelines|generate)|trust_remote_code|init_inputs|audio_tokenizer|transformers_weights|sentence_transformers|sbert_ce_default_activation_function|(use_)?(timm_|pretrained_)?backbone|use_kernels|kernel_config|_?(attn|experts)_implementation(_internal)?|\w+_files?)$/;
const NAMES_FILE = /^(vocab|merges)$|(^|_)(filename|path|dir|url|repo|repo_id)$/;
/** Without the repository that these name, the model is not whole. */
const NAMES_MODEL = /^(speculators_config|(text|audio)_model_id)$/;

export interface Description {
  name: string;
  content: Buffer;
  /** The keys that were taken out of it. */
  removed: string[];
}

/** Both sets of changes are to config.json. Text is stored as UTF-8, which is all that Python reads. */
export async function readDescriptions(
  files: ModelFiles,
  changes: object,
  byAdapter: Weights['changes'] = {},
): Promise<Description[]> {
  // tekken.json is large, and nothing reads it beside a tokenizer.json.
  const tekken: DescriptionName[] = (await files.stat('tokenizer.json')) ? [] : ['tekken.json'];
  const found = await inBatches([...CONFIGS, ...TEXTS, ...tekken, ...BINARIES], async (name) => {
    const content = await (BINARIES.includes(name) ? readWhole : readText)(files, name);
    if (content === undefined) return [];
    const removed = new Set<string>();
    const where = `${name} in ${files.label}`;
    const edit = (document: unknown): boolean => {
      removeReferences(document, removed, where);
      if (name !== 'config.json' || !isMapping(document)) return removed.size > 0;
      changeConfig(Object.assign(document, changes), byAdapter);
      return removed.size + Object.keys({ ...changes, ...byAdapter }).length > 0;
    };
    const safe = CONFIGS.includes(name) ? editPythonJson(content.toString(), where, edit) : content;
    return [{ name, content: Buffer.from(safe), removed: [...removed] }];
  });
  return found.flat();
}

function removeReferences(value: unknown, removed: Set<string>, where: string, depth = 0): void {
  if (!isMapping(value) && !Array.isArray(value)) return;
  if (depth > MAX_CONFIG_DEPTH) {
    throw new Refusal(`${where} nests over ${MAX_CONFIG_DEPTH} levels deep. Save the model again.`);
  }
  for (const [key, member] of Object.entries(value)) {
    if (member === null) continue;
    if (NAMES_MODEL.test(key)) {
      throw new Refusal(
        `${where} names another model in ${quote(key)}, and a service reads only its own files. ` +
          'Submit a checkpoint that holds all of its weights.',
      );
    }
    const isText = [member].flat().some((one) => typeof one === 'string');
    if (NAMES_CODE.test(key) || (isText && NAMES_FILE.test(key))) {
      Reflect.deleteProperty(value, key);
      removed.add(key);
    } else removeReferences(member, removed, where, depth + 1);
  }
}
