/** Notes on the parts of config.json that leave no trace in the converted model. */
import { z } from 'zod';
import { quote } from '../../platform/hub/contents';

const ownCodeSchema = z.object({ auto_map: z.record(z.string(), z.unknown()) });

export function unusedKeys(keys: string[]): string[] {
  if (keys.length === 0) return [];
  return [`config.json sets ${quote(keys.join(', '))}, which this architecture does not apply.`];
}

export function ownCode(json: unknown): string[] {
  const classes = Object.keys(ownCodeSchema.safeParse(json).data?.auto_map ?? {});
  if (!classes.some((name) => name.startsWith('AutoModel'))) return [];
  return [
    "The repository's own code (auto_map) is not run. The model is served as transformers runs " +
      'it without trust_remote_code.',
  ];
}
