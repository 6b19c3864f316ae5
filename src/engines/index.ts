import { fingerprint } from '../platform/fingerprint';
import { serverNamed } from '../platform/runtime/server';
import type { Recipe } from '../quantizer/model';
import type { Engine } from './engine';
import { llamaCpp } from './llama-cpp';
import { vllm } from './vllm';

export type { Engine };

/** A new engine is a folder beside this file, and an entry here. */
export const ENGINES = { 'llama.cpp': llamaCpp, vllm } satisfies Record<string, Engine>;
export type EngineName = keyof typeof ENGINES;
export const ENGINE_NAMES = Object.keys(ENGINES) as EngineName[];

/** Serves the judge, and every stored submission that names no engine. */
export const DEFAULT_ENGINE: EngineName = 'llama.cpp';

export function engineOf({ engine }: { engine?: string | null } = {}): Engine {
  return serverNamed<Engine>(ENGINES, engine ?? DEFAULT_ENGINE);
}

/** Submissions whose recipes have the same key share one artifact. */
export function artifactKey(recipe: Recipe, version = engineOf(recipe).artifactVersion): string {
  const { name } = engineOf(recipe);
  const { repo, revision, file, subfolder, base } = recipe.source;
  // A file that is taken as it is gives the same artifact whichever type was asked for.
  const key = [repo, revision, name, file ?? recipe.quantization, version];
  // Stored keys were made without these.
  const more = subfolder || base ? [subfolder, base?.repo, base?.revision, base?.subfolder] : [];
  return fingerprint(JSON.stringify([...key, ...more]));
}
