import path from 'node:path';
import { isComposite } from '../chat/composite';
import { describeError, Refusal } from '../platform/refusal';
import { type ArtifactStore, StoreUnavailable } from '../platform/store';
import { sha256 } from '../platform/store/manifest';
import type { Registry } from '../registry';
import type { StoredSubmission } from '../submission/queries/submissions';
import { writeModelfile } from './modelfile';
import { type ExportFile, MODELFILE, type OpenExport } from './record';

/** A submission's artifact as it is stored, with a Modelfile if it is one file. The caller checks who asks. */
export async function openExport(
  registry: Registry,
  store: ArtifactStore,
  id: string,
): Promise<OpenExport> {
  const stored = await registry.submissions.get(id);
  const artifact = await findArtifact(registry, stored);
  const { model } = stored;
  if (!artifact || !model) throw cannotExport(id, whyNoArtifact(stored));

  const explain = async (error: unknown): Promise<never> => {
    if (error instanceof StoreUnavailable) {
      const fix = 'Try again shortly, or ask the operator to check the store.';
      throw new Refusal(`Cannot export ${id}. ${describeError(error)}. ${fix}`, 'unavailable');
    }
    if (!(error instanceof Refusal)) throw error;
    // A teardown or a repair may have removed the files meanwhile.
    const now = await registry.submissions.get(id);
    if (!(await findArtifact(registry, now))) throw cannotExport(id, whyNoArtifact(now));
    throw cannotExport(
      id,
      `its artifact at ${store.locate(artifact)} is damaged: a file is missing, or does not match ` +
        'its hashes. Deactivate and redeploy it to have that built again. If that does not help, ' +
        'ask the operator to delete the artifact, and submit the model again.',
    );
  };
  const manifest = await store.readManifest(artifact).catch(explain);
  const entries = manifest?.files ?? [];
  const first = entries[0] ?? (await explain(new Refusal()));
  async function* read(
    entry: ExportFile,
    start: number,
    signal?: AbortSignal,
  ): AsyncIterable<Uint8Array> {
    try {
      yield* store.read(artifact!, entry, start, signal);
    } catch (error) {
      await explain(error);
    }
  }
  // A folder's files refer to each other by name, and Ollama cannot run all that vLLM does.
  if (entries.length > 1) {
    return { listing: { submission_id: id, artifact, files: entries, notes: [] }, read };
  }

  // Named after the submission, so that in a folder of downloads each Modelfile finds its own.
  const weights = { ...first, name: id + path.extname(first.name) };
  const { text, notes } = writeModelfile(id, weights.name, model);
  const content = Buffer.from(text);
  const modelfile = {
    name: MODELFILE,
    bytes: content.length,
    part_bytes: content.length,
    part_sha256: [await sha256(content)],
  };
  return {
    listing: { submission_id: id, artifact, files: [weights, modelfile], notes },
    async *read({ name }, start, signal) {
      if (name === MODELFILE) yield content.subarray(start);
      else yield* read(first, start, signal);
    },
  };
}

async function findArtifact(
  { artifacts }: Registry,
  { submission_id, status }: StoredSubmission,
): Promise<string | undefined> {
  if (status === 'failed' || status === 'torndown') return undefined;
  const held = await artifacts.findHeld({ submission_id, role: 'model' });
  return held?.state === 'ready' ? held.name : undefined;
}

function whyNoArtifact({ input, status }: StoredSubmission): string {
  if (isComposite(input)) {
    return `it is a ${input.kind}, which has no weights. Export one of the models that it calls.`;
  }
  if (status === 'torndown') {
    return 'it is torn down, and has given up its weights. Submit the model again.';
  }
  if (status === 'failed') return 'it failed, and kept no weights. Fix the cause and resubmit it.';
  if (status === 'pending') return 'it has not been quantized yet. Wait until it is deployed.';
  return status === 'inactive'
    ? 'its artifact has to be built again. Redeploy it first.'
    : 'its artifact is being built again. Try again once its log says that the job has succeeded.';
}

function cannotExport(id: string, why: string): Refusal {
  return new Refusal(`Cannot export ${id}: ${why}`, 'conflict');
}
