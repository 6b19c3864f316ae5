import { Refusal } from '../platform/refusal';
import { MIB, formatBytes } from '../platform/units';
import type { Rearrangement, TensorRule } from './families/family';
import { TENSOR_TYPES, type TensorEntry, aligned, countValues, encodedBytes } from './gguf';
import { type Piece, periodOf, tiledIndex } from './piece';
import type { MatchedTensor } from './tensors';
import type { TypeMix } from './type-mix';

export const PIECE_BYTES = 2 * MIB;
export const MAX_PIECE_BYTES = 128 * MIB;

export interface Layout {
  /** In the order of the GGUF file. */
  entries: TensorEntry[];
  /** Where each tensor of the checkpoint goes, counted from the first of them. */
  offsets: Map<MatchedTensor, number>;
  bytes: number;
}

/**
 * Lists the tensors in the order in which they are completed. So no complete tensor waits for a
 * stack of experts, and only the slices of unfinished stacks can arrive out of order.
 */
export function layOut(arriving: MatchedTensor[], mix: TypeMix): Layout {
  const layout: Layout = { entries: [], offsets: new Map(), bytes: 0 };
  const arrived = new Map<string, MatchedTensor[]>();
  for (const tensor of arriving) {
    const { to, stack } = tensor.rule;
    const slices = arrived.get(to) ?? [];
    arrived.set(to, slices);
    if (slices.push(tensor) < (stack?.count ?? 1)) continue;

    const entry = entryFor(tensor.rule, mix);
    const bytes = encodedBytes(countValues(entry.shape), entry.type);
    for (const slice of slices) {
      const index = slice.rule.stack?.index ?? 0;
      layout.offsets.set(slice, layout.bytes + index * (bytes / slices.length));
    }
    layout.entries.push(entry);
    layout.bytes += aligned(bytes);
  }
  return layout;
}

function entryFor(rule: TensorRule, mix: TypeMix): TensorEntry {
  const stored = asMatrix(rule.shape);
  const own = rule.rearrange?.kind === 'transpose' ? stored.toReversed() : stored;
  const shape = rule.stack ? [rule.stack.count, ...own] : own;
  const [, rowLength] = own;
  if (rowLength === undefined || rule.keepF32) return { name: rule.to, shape, type: 'f32' };
  const type = mix(rule.to, rowLength);
  const isQuantized = TENSOR_TYPES[type].blockValues > 1;
  return { name: rule.to, shape, type: rule.keep16Bits && isQuantized ? 'f16' : type };
}

function asMatrix(shape: number[]): number[] {
  return shape.length === 3 && shape[1] === 1 ? shape.toSpliced(1, 1) : shape;
}

/** Cuts a tensor into pieces of about `pieceBytes`, never through rows that move together. */
export function cutIntoPieces(
  tensor: MatchedTensor,
  mix: TypeMix,
  outputStart: number,
  pieceBytes: number,
): Piece[] {
  const { name, dtype, rule } = tensor;
  const { add, negativeExp, stack } = rule;
  const { type } = entryFor(rule, mix);
  const [, rowLength = 1] = asMatrix(tensor.shape);
  const values = countValues(tensor.shape);
  const valueBytes = (tensor.end - tensor.start) / values;
  // Large heads of whole rows are tiled by where their pieces go, so only one is in memory.
  const tiling = rule.rearrange?.kind === 'tile' ? rule.rearrange : undefined;
  const isScattered =
    tiling && tiling.headValues % rowLength === 0 && periodOf(tiling) * valueBytes > pieceBytes;
  const rearrange = isScattered ? undefined : rule.rearrange;
  const unit = isScattered ? tiling.headValues : movingTogether(rearrange, rowLength, values);
  if (unit * valueBytes > MAX_PIECE_BYTES) {
    throw new Refusal(
      `The tensor ${name} would need ${formatBytes(unit * valueBytes)} in memory at once, and the ` +
        `limit is ${formatBytes(MAX_PIECE_BYTES)}. Use a narrower model.`,
    );
  }
  const step = isScattered ? unit : unit * Math.max(1, Math.floor(pieceBytes / valueBytes / unit));
  const isPadded = !stack || stack.index === stack.count - 1;
  const outputAt = (index: number): number => {
    const offset = outputStart + encodedBytes(index, type);
    return isPadded && index === values ? aligned(offset) : offset;
  };

  const pieces: Piece[] = [];
  for (let first = 0; first < values; first += step) {
    const count = Math.min(step, values - first);
    const start = tensor.start + first * valueBytes;
    const place = isScattered ? tiledIndex(tiling, first) : first;
    pieces.push({
      ...{ tensor: name, dtype, start, end: start + count * valueBytes },
      ...{ rowLength, rearrange, add, negativeExp, type },
      ...(tensor.patch && { patch: tensor.patch }),
      outputStart: outputAt(place),
      outputBytes: outputAt(place + count) - outputAt(place),
    });
  }
  return pieces;
}

/** The fewest values that a piece can have. */
function movingTogether(
  rearrange: Rearrangement | undefined,
  rowLength: number,
  values: number,
): number {
  if (rearrange?.kind === 'transpose') return values;
  if (rearrange?.kind === 'tile') return periodOf(rearrange);
  return (rearrange?.headSize ?? 1) * rowLength;
}
