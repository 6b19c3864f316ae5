import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import type { Metadata } from '../gguf';
import { type TensorRule, unsupported } from './family';

/** Over all layers. Five times the largest published model's, and it bounds the list of rules. */
export const MAX_EXPERTS = 65_536;

export const expertCount = z.int().min(1).max(512);

interface Experts {
  settings: Metadata;
  /** `router` and `experts` are the modules' names in the checkpoint. */
  tensors(router: string, experts: string, layer: number, hidden: number): TensorRule[];
}

/** Experts are saved one by one, or fused: all of `down`, and each `gate` followed by its `up`. */
export function routedExperts(
  files: ModelFiles,
  { layers, count, used, inner }: Record<'layers' | 'count' | 'used' | 'inner', number>,
): Experts {
  if (used > count) {
    throw unsupported(files, `${used} of ${count} experts a token`, 'no more than it has');
  }
  if (count * layers > MAX_EXPERTS) {
    throw unsupported(files, `${count} experts a layer`, `at most ${MAX_EXPERTS} in all`);
  }
  return {
    settings: { expert_count: count, expert_used_count: used, expert_feed_forward_length: inner },
    tensors(router, experts, layer, hidden) {
      const gateUp = { name: `${experts}.gate_up_proj`, shape: [count, 2 * inner, hidden] };
      const down = { name: `${experts}.down_proj`, shape: [count, hidden, inner] };
      const matrices = Array.from({ length: count }, (_, index) =>
        Object.entries({
          gate: { ...gateUp, part: 2 * index },
          up: { ...gateUp, part: 2 * index + 1 },
          down: { ...down, part: index },
        }).map(([role, fusedIn]) => ({
          from: [`${experts}.${index}.${role}_proj.weight`],
          to: `blk.${layer}.ffn_${role}_exps.weight`,
          shape: role === 'down' ? [hidden, inner] : [inner, hidden],
          stack: { index, count },
          fusedIn,
        })),
      );
      const gate = { from: [`${router}.weight`], to: `blk.${layer}.ffn_gate_inp.weight` };
      return [{ ...gate, shape: [count, hidden], keepF32: true }, ...matrices.flat()];
    },
  };
}
