import path from 'node:path';
import type { ModelSource } from '../platform/hub';
import { Refusal } from '../platform/refusal';
import { withoutMarkers } from './convert';
import {
  prepareFolder,
  quantizeToFile,
  refuseIrregularFile,
  writeStream,
  writeWhole,
} from './file';
import { type ModelFacts, type Quantization, asGgufType } from './model';
import { progressLines } from './progress';
import { planCopy } from './ready';
import { resumableCopy } from './ready/copy';

/** Part of every artifact's key. Raise it whenever the same input would give other bytes. */
export const CONVERTER_VERSION = 2;

export const MODEL_FILE = 'model.gguf';

export { identify } from './checkpoint';
export { bestThatFits, type Choice } from './route';
export { convert } from './convert';
export { quantizeToFile } from './file';
export { planConversion } from './plan';
export { inspectModel, notesOnType, pinModel } from './route';
export { readScoreHead } from './score-head';

export async function writeModel(
  source: ModelSource,
  type: Quantization,
  outPath: string,
  say: (line: string) => void,
): Promise<ModelFacts> {
  await refuseIrregularFile(outPath);
  const { repo, file } = source.pinned;
  if (file) {
    const plan = await planCopy(source, file);
    if (plan.spans.some((span) => path.join(repo, span.file.name) === outPath)) {
      throw new Refusal(`${outPath} is the model that is being read. Name another file to write.`);
    }
    await prepareFolder(path.dirname(outPath), plan.facts.artifact_bytes);
    const bytes = withoutMarkers(resumableCopy(source, plan, say).resume());
    await writeWhole(outPath, (partial) => writeStream(partial, bytes));
    return plan.facts;
  }
  return quantizeToFile(source, asGgufType(type), outPath, progressLines(say));
}
