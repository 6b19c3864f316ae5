import { z } from 'zod';
import type { ModelFiles } from '../../platform/hub/source';
import { type TensorRule, unsupported } from './family';

/** Over all layers. Five times the largest published model's, and it bounds the list of rules. */
export const MAX_EXPERTS = 65_536;

export const expertCount = z.int().min(1).max(512);

type Role = 'gate' | 'up' | 'down';

export interface Experts {
  count: number;
  hidden: number;
  inner: number;
  /** What the family's checkpoints call the MLP and an expert's matrices, if not the usual. */
  ownNames?: Record<'mlp' | Role, string>;
}

export function checkExperts(files: ModelFiles, count: number, used: number, layers: number): void {
  if (used > count) {
    throw unsupported(files, `${used} of ${count} experts a token`, 'no more than it has');
  }
  if (count * layers > MAX_EXPERTS) {
    throw unsupported(files, `${count} experts a layer`, `at most ${MAX_EXPERTS} in all`);
  }
}

/** Experts are saved one by one, or fused: all of `down`, and each `gate` followed by its `up`. */
export function experts(layer: number, { count, hidden, inner, ownNames }: Experts): TensorRule[] {
  const mlp = `layers.${layer}.mlp`;
  const ownMlp = `layers.${layer}.${ownNames?.mlp ?? 'mlp'}`;
  const gateUp = { name: `${mlp}.experts.gate_up_proj`, shape: [count, 2 * inner, hidden] };
  const down = { name: `${mlp}.experts.down_proj`, shape: [count, hidden, inner] };
  const matrices = Array.from({ length: count }, (_, index) => {
    const matrix = (role: Role, fusedIn: TensorRule['fusedIn']): TensorRule => ({
      from: [`${ownMlp}.experts.${index}.${ownNames?.[role] ?? `${role}_proj`}.weight`],
      to: `blk.${layer}.ffn_${role}_exps.weight`,
      shape: role === 'down' ? [hidden, inner] : [inner, hidden],
      stack: { index, count },
      fusedIn,
    });
    return [
      matrix('gate', { ...gateUp, part: 2 * index }),
      matrix('up', { ...gateUp, part: 2 * index + 1 }),
      matrix('down', { ...down, part: index }),
    ];
  });
  const router = {
    from: [...new Set([ownMlp, mlp])].map((name) => `${name}.gate.weight`),
    to: `blk.${layer}.ffn_gate_inp.weight`,
    shape: [count, hidden],
    keepF32: true,
  };
  return [router, ...matrices.flat()];
}
