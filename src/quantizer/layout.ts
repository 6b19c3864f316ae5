import { Refusal } from '../platform/refusal';
import { MIB, formatBytes } from '../platform/units';
import type { TensorRule } from './families/family';
import { type TensorEntry, aligned, countValues, encodedBytes } from './gguf';
import type { Piece } from './piece';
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
  const own = rule.rearrange?.kind === 'transpose' ? rule.shape.toReversed() : rule.shape;
  const shape = rule.stack ? [rule.stack.count, ...own] : own;
  const [, rowLength] = own;
  if (rowLength === undefined || rule.keepF32) return { name: rule.to, shape, type: 'f32' };
  return { name: rule.to, shape, type: mix(rule.to, rowLength) };
}

/** Cuts a tensor into pieces of about `pieceBytes`, never through rows that move together. */
export function cutIntoPieces(
  tensor: MatchedTensor,
  mix: TypeMix,
  outputStart: number,
  pieceBytes: number,
): Piece[] {
  const { name, dtype, rule } = tensor;
  const { rearrange, add, stack } = rule;
  const { type } = entryFor(rule, mix);
  const [rows = 1, rowLength = 1] = tensor.shape;
  const rowsTogether = rearrange?.kind === 'transpose' ? rows : (rearrange?.headSize ?? 1);
  const valueBytes = (tensor.end - tensor.start) / countValues(tensor.shape);
  const unit = rowsTogether * rowLength * valueBytes;
  if (unit > MAX_PIECE_BYTES) {
    throw new Refusal(
      `The tensor ${name} would need ${formatBytes(unit)} in memory at once, and the limit is ` +
        `${formatBytes(MAX_PIECE_BYTES)}. Use a narrower model.`,
    );
  }
  const step = unit * Math.max(1, Math.floor(pieceBytes / unit));
  const isPadded = !stack || stack.index === stack.count - 1;
  const outputAt = (offset: number): number => {
    const bytes = encodedBytes((offset - tensor.start) / valueBytes, type);
    return isPadded && offset === tensor.end ? aligned(outputStart + bytes) : outputStart + bytes;
  };

  const pieces: Piece[] = [];
  for (let start = tensor.start; start < tensor.end; start += step) {
    const end = Math.min(tensor.end, start + step);
    const output = { outputStart: outputAt(start), outputBytes: outputAt(end) - outputAt(start) };
    pieces.push({ tensor: name, dtype, start, end, rowLength, rearrange, add, type, ...output });
    if (tensor.patch) pieces.at(-1)!.patch = tensor.patch;
  }
  return pieces;
}
