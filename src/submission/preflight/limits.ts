import type { Config } from '../../config';
import { isFolder } from '../../platform/hub/reference';
import { Refusal } from '../../platform/refusal';
import type { ArtifactStore } from '../../platform/store/store';
import { formatBytes } from '../../platform/units';
import type { ModelFacts } from '../../quantizer/model';
import type { InspectedModel } from '../findings';

export function checkReachable(config: Config, repo: string): void {
  if (!isFolder(repo) || config.PADDOCK_RUNTIME === 'local') return;
  throw new Refusal(
    `${repo} is a folder, which the cluster's jobs cannot read. Upload it to the hub.`,
  );
}

/** These travel with the model's facts, which every chat reads. */
export const MAX_TOKEN_LENGTH = 1000;

export function checkSize(config: Config, repo: string, facts: ModelFacts): void {
  const { source_bytes, tokenizer } = facts;
  if (
    [tokenizer.bos_token, tokenizer.eos_token].some((one) => one && one.length > MAX_TOKEN_LENGTH)
  ) {
    throw new Refusal(
      `${repo} has a BOS or EOS token of over ${MAX_TOKEN_LENGTH} characters. Correct its tokenizer.`,
    );
  }
  if (source_bytes <= config.PADDOCK_MAX_MODEL_GB * 1e9) return;
  throw new Refusal(
    `${repo} has ${formatBytes(source_bytes)} of weights, and the limit is ` +
      `${config.PADDOCK_MAX_MODEL_GB} GB. Submit a smaller model, or ask the operator to raise ` +
      `PADDOCK_MAX_MODEL_GB.`,
  );
}

/** Refuses a model too large for the disk. If the disk is only full, the kind is `unavailable`. */
export async function checkDisk(
  store: ArtifactStore,
  { source: { repo }, facts }: Pick<InspectedModel, 'source' | 'facts'>,
): Promise<void> {
  const space = await store.space();
  if (!space || facts.artifact_bytes <= space.free) return;
  const need = `${repo} needs ${formatBytes(facts.artifact_bytes)} in the artifact store`;
  if (facts.artifact_bytes > space.total) {
    throw new Refusal(
      `${need}, whose whole disk has ${formatBytes(space.total)}. ` +
        'Submit a smaller model, or ask the operator to move PADDOCK_STORE.',
    );
  }
  throw new Refusal(
    `${need}, which has ${formatBytes(space.free)} free. ` +
      'Tear down other submissions, or free some disk.',
    'unavailable',
  );
}
