import { mkdirSync } from 'node:fs';
import path from 'node:path';
import { classifier } from '../../quantizer/reference/reward-twins';
import { writeTwin } from '../../quantizer/reference/twins';
import { TOOL_CALLER, writeScriptedLlama } from '../../support/scripted-model';
import { writeTinyLlama } from '../../support/tiny-model';

export const SMOL = 'HuggingFaceTB/SmolLM2-135M-Instruct';

const MARKERS = ['<s>', '<|im_start|>', '<|im_end|>', '<unused7>'];
const PLAIN = { config: {}, endOfTurn: '', chatTemplate: null };

/** Each writes its model into a folder, and returns the folder. */
export const TINY_MODELS = {
  metaspace: (folder: string) =>
    writeTinyLlama(folder, { tokenizer: 'metaspace', markers: MARKERS }),
  caller: (folder: string) => writeScriptedLlama(folder, TOOL_CALLER),
  reward: (folder: string) =>
    writeTwin(folder, classifier(PLAIN, 'LlamaForSequenceClassification', 1)),
};

// For generate.py.
if (require.main === module) {
  for (const [name, write] of Object.entries(TINY_MODELS)) {
    mkdirSync(path.join(process.argv[2], name), { recursive: true });
    write(path.join(process.argv[2], name));
  }
}
